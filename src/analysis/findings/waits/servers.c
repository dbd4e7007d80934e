#include "analysis/findings/waits/servers.h"

#include "base/patterns.h"

/* A commit waits for the disk. */
#define COMMIT (10 * MILLISECOND)

static const struct server servers[] = {
	{ "postgres postmaster pgbouncer", "*:5432 *.s.PGSQL.*", COMMIT,
	  "Find the slow queries with `log_min_duration_statement`, and run `EXPLAIN ANALYZE` on "
	  "them: look for a missing index, or a wait for a lock." },
	{ "mysqld mariadbd", "*:3306 */mysql*.sock", COMMIT,
	  "Find the slow queries with `slow_query_log`, and run `EXPLAIN` on them: look for a "
	  "missing index, or a wait for a lock." },
	{ "mongod mongos", "*:27017", COMMIT,
	  "Find the slow queries in its log, and run `explain()` on them: look for a missing "
	  "index." },
	{ "redis-server valkey-server keydb-server", "*:6379", 2 * MILLISECOND,
	  "`SLOWLOG GET` lists its slow commands: look for one that walks all the data, such as "
	  "`KEYS`, or one that blocks." },
	{ "clickhouse*", "*:8123", COMMIT,
	  "Find the slow queries in `system.query_log`, and run `EXPLAIN` on them." },
	{ "elasticsearch opensearch", "*:9200", COMMIT,
	  "Find the slow queries in its slow log, and do not refresh after each write." },
	{ "sccache", "*:4226", COMMIT,
	  "It runs the compiler on each miss of its cache, and `sccache --show-stats` counts "
	  "those." },
	{ "dockerd containerd buildkitd podman", "*/docker.sock */podman.sock */buildkitd.sock",
	  COMMIT,
	  "Pulls, builds and containers all run under it, so record the slow command inside its "
	  "container." },
};

const struct server *server_of(const struct cause *cause)
{
	const struct strings *strings = &cause->report->strings;

	/* A proxy may stand at a server's address, so the name is the better evidence. */
	for (const struct server *server = servers; server < servers + ARRAY_SIZE(servers);
	     server++)
		if (patterns_match(server->programs, strings_get(strings, cause->main.peer)))
			return server;
	for (const struct server *server = servers; server < servers + ARRAY_SIZE(servers);
	     server++)
		if (patterns_match(server->addresses, strings_get(strings, cause->object->name)))
			return server;
	return NULL;
}
