package postgresql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dray-sync/dray/internal/wait"
)

const (
	// ownMark is the comment by which Dray knows the publications that it may alter and drop.
	ownMark        = "Made by Dray. Remove it with: dray changes drop"
	publicationSQL = `SELECT json_build_object('Ours', obj_description(oid, 'pg_publication') = %s,
		'ViaRoot', pubviaroot,
		'Complete', pubinsert AND pubupdate AND pubdelete AND pubtruncate,
		'Tables', (SELECT json_object_agg(prrelid, prrelid::regclass::text) FROM pg_publication_rel
			WHERE prpubid = p.oid))
		FROM pg_publication p WHERE pubname = %s`
	publishAll = "publish = 'insert, update, delete, truncate', publish_via_partition_root = true"
	// writersSQL lists the transactions that may have written to some tables. Their ids outlast PREPARE TRANSACTION.
	writersSQL = `WITH held AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted)
		SELECT DISTINCT to_jsonb(x.transactionid::text) FROM held r JOIN held x USING (virtualtransaction)
		WHERE x.locktype = 'transactionid' AND x.mode = 'ExclusiveLock' AND r.relation = ANY (%s::oid[])
		AND r.mode NOT IN ('AccessShareLock', 'RowShareLock', 'ShareUpdateExclusiveLock')
		AND r.database = (SELECT oid FROM pg_database WHERE datname = current_database())`
)

type publication struct {
	Ours, ViaRoot, Complete bool
	// Tables has the names of those that were added one by one.
	Tables map[uint32]string
}

// publication is nil if the database has none of the stream's name.
func (l *changeLog) publication(ctx context.Context, c *conn) (*publication, error) {
	found, err := queryJSON[publication](ctx, c, fmt.Sprintf(publicationSQL, c.Literal(ownMark), c.Literal(l.Stream)))
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

func (l *changeLog) createPublicationSQL(tables []*catalogTable) string {
	var names []string
	for _, t := range tables {
		names = append(names, t.Qualified)
	}
	list := ""
	if names != nil {
		list = " FOR TABLE " + strings.Join(names, ", ")
	}
	return "CREATE PUBLICATION " + quoteName(l.Stream) + list + " WITH (publish_via_partition_root = true)"
}

// publish makes Dray's own publication have exactly these tables, and reports whether it added any to an older one.
func (l *changeLog) publish(ctx context.Context, c *conn, tables []*catalogTable) (added bool, _ error) {
	p, err := l.publication(ctx, c)
	name := quoteName(l.Stream)
	switch {
	case err != nil:
		return false, err
	case p == nil:
		return false, c.run(ctx,
			l.createPublicationSQL(tables)+"; COMMENT ON PUBLICATION "+name+" IS "+c.Literal(ownMark))
	case !p.Ours:
		return false, nil
	}
	var drops, adds []string
	for _, t := range tables {
		if _, listed := p.Tables[t.OID]; listed && !t.Filtered {
			delete(p.Tables, t.OID)
		} else {
			adds = append(adds, "ALTER PUBLICATION "+name+" ADD TABLE "+t.Qualified)
		}
	}
	for _, table := range p.Tables {
		drops = append(drops, "ALTER PUBLICATION "+name+" DROP TABLE ONLY "+table)
	}
	statements := slices.Concat(drops, adds)
	if !p.Complete || !p.ViaRoot {
		statements = append(statements, "ALTER PUBLICATION "+name+" SET ("+publishAll+")")
	}
	return adds != nil, c.run(ctx, strings.Join(statements, "; "))
}

// awaitWriters waits for the transactions that are writing to the tables now, and blocks none. Such a one may have
// rows from before its table was published, or a commit that is logged but not yet visible. A load must see both.
func (l *changeLog) awaitWriters(ctx context.Context, c *conn, tables []*catalogTable) error {
	var oids []string
	for _, t := range tables {
		oids = append(oids, fmt.Sprint(t.OID))
		for _, p := range t.Partitions {
			oids = append(oids, fmt.Sprint(p.OID))
		}
	}
	query := fmt.Sprintf(writersSQL, c.Literal("{"+strings.Join(oids, ",")+"}"))
	awaited, err := queryJSON[string](ctx, c, query)
	told := time.Now()
	for err == nil && len(awaited) > 0 {
		if time.Since(told) > 10*time.Second {
			told = time.Now()
			l.env.Log.Info("waiting for open transactions that have written to the source's tables", "xids", awaited)
		}
		if !wait.Pause(ctx, pollPause) {
			return ctx.Err()
		}
		var open []string
		open, err = queryJSON[string](ctx, c, query)
		awaited = slices.DeleteFunc(awaited, func(xid string) bool { return !slices.Contains(open, xid) })
	}
	return err
}

// refreshDecoders logs a change to the catalog of publications, and leaves nothing there. Without it, older servers
// go on taking a table for unpublished after they have decoded a transaction that was open while it was added.
func (l *changeLog) refreshDecoders(ctx context.Context, c *conn) error {
	name := quoteName(l.Stream + "_refresh")
	return c.run(ctx, "CREATE PUBLICATION "+name+"; DROP PUBLICATION "+name)
}
