CREATE TABLE orders (id INT PRIMARY KEY, customer VARCHAR(40), amount DECIMAL(12,2), ordered DATETIME)
SELECT seq AS id, CONCAT('customer ', seq % 997) AS customer, seq % 50000 / 100 AS amount,
       TIMESTAMP '2024-01-01 00:00:00' + INTERVAL seq MINUTE AS ordered
FROM seq_1_to_100000;
