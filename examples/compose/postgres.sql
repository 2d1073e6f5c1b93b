CREATE TABLE orders (id int PRIMARY KEY, customer text, amount numeric(12,2), ordered timestamp);
