package hadoop

import (
	"maps"
	"path/filepath"
)

const modernLogging = `appender.out.type=Console
appender.out.name=out
rootLogger.level=WARN
rootLogger.appenderRef.out.ref=out
`

// configureModern sets up Hive 3 or 4 as distributions do: a managed table is transactional.
func (h *Hive) configureModern(version int, home string, site map[string]string) {
	h.writeSource("ModernHive")
	h.Write("conf/log4j2.properties", modernLogging)
	port := h.Port()
	h.MetastoreAddress = "localhost:" + port
	maps.Copy(site, map[string]string{
		"test.metastore.port":                   port,
		"hive.server2.webui.port":               "0",
		"hive.metastore.schema.verification":    "false",
		"hive.metastore.warehouse.external.dir": "file://" + h.Path("external"),
		"hive.support.concurrency":              "true",
		"hive.txn.manager":                      "org.apache.hadoop.hive.ql.lockmgr.DbTxnManager",
		"hive.create.as.insert.only":            "true",
		"metastore.create.as.acid":              "true",
		"hive.query.results.cache.enabled":      "false",
		"hive.notification.event.poll.interval": "0",
		"hive.materializedview.rewriting":       "false",
		"hive.auto.convert.join":                "false",
		"hive.exec.dynamic.partition.mode":      "nonstrict",
		"hive.stats.column.autogather":          "false",
		"mapreduce.task.io.sort.mb":             "8",
	})
	// As by default, a new table or partition gets statistics.
	delete(site, "hive.stats.autogather")
	if version == 3 {
		site["datanucleus.schema.autoCreateAll"] = "true"
		return
	}
	maps.Copy(site, map[string]string{
		"test.metastore.schema":                        filepath.Join(home, "hive-schema-4.0.0.derby.sql"),
		"hive.zookeeper.kerberos.enabled":              "false",
		"hive.execution.engine":                        "tez",
		"hive.scheduled.queries.executor.enabled":      "false",
		"hive.server2.tez.initialize.default.sessions": "false",
		"hive.tez.container.size":                      "128",
		"hive.user.install.directory":                  "file://" + h.Path("install"),
		"hive.jar.directory":                           "file://" + h.Path("install"),
		"tez.local.mode":                               "true",
		"tez.local.mode.without.network":               "true",
		"tez.ignore.lib.uris":                          "true",
		"tez.am.tez-ui.webservice.enable":              "false",
		"tez.runtime.optimize.local.fetch":             "true",
		"tez.runtime.io.sort.mb":                       "8",
		"tez.staging-dir":                              h.Path("tez"),
	})
}
