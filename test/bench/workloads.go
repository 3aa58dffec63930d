package main

import (
	"fmt"
	"strings"
)

// workload is a schema with its first rows, and the traffic that then runs on the source.
type workload struct {
	name string
	// setup gives the same rows wherever it runs.
	setup string
	// traffic is the body of one transaction, in PL/pgSQL, where i counts from 1 and k and n are free.
	// Without it, the workload is pgbench's own.
	traffic      string
	transactions int
}

// pick is SQL for a random whole number from 1 to n.
func pick(n int) string { return fmt.Sprintf("(1 + floor(random() * %d)::int)", n) }

var tpcb = workload{name: "pgbench TPC-B", transactions: 100_000}

var smallInserts = workload{
	name: "small inserts",
	setup: `CREATE TABLE events (id bigint PRIMARY KEY, account int NOT NULL, at timestamptz NOT NULL,
		kind text, amount numeric(12,2))`,
	traffic: `INSERT INTO events SELECT i * 3 + g, ` + pick(1e5) + `, clock_timestamp(), 'kind ' || g, random() * 1000
		FROM generate_series(0, 2) g;`,
	transactions: 130_000,
}

var orderEntry = workload{
	name: "order entry",
	setup: `CREATE TABLE customers (id int PRIMARY KEY, email text NOT NULL UNIQUE, balance numeric(12,2) NOT NULL);
		CREATE TABLE products (id int PRIMARY KEY, name text NOT NULL, price numeric(8,2) NOT NULL);
		CREATE TABLE orders (id int PRIMARY KEY, number text NOT NULL UNIQUE, customer int NOT NULL REFERENCES customers,
			status text NOT NULL, placed timestamptz NOT NULL);
		CREATE TABLE lines (order_id int REFERENCES orders, line int, product int NOT NULL REFERENCES products,
			quantity int NOT NULL, PRIMARY KEY (order_id, line));
		INSERT INTO customers SELECT g, 'c' || g || '@example.org', 0 FROM generate_series(1, 100000) g;
		INSERT INTO products SELECT g, md5(g::text), g % 500 FROM generate_series(1, 10000) g`,
	traffic: `n := ` + pick(1e5) + `;
		INSERT INTO orders VALUES (i, 'N-' || lpad(i::text, 9, '0'), n, 'new', clock_timestamp());
		INSERT INTO lines SELECT i, g, ` + pick(1e4) + `, ` + pick(9) + ` FROM generate_series(1, 3) g;
		UPDATE customers SET balance = balance + random() * 100 WHERE id = n;
		n := i - ` + pick(1000) + `; UPDATE orders SET status = 'shipped' WHERE id = n;`,
	transactions: 60_000,
}

var mainWorkloads = []workload{
	tpcb,
	{
		name: "sysbench-style writes",
		setup: `CREATE TABLE sbtest (id int PRIMARY KEY, k int NOT NULL, c char(120) NOT NULL, pad char(60) NOT NULL);
			INSERT INTO sbtest SELECT g, abs(hashint4(g)) % 1000000, repeat(md5(g::text), 3), md5((-g)::text)
				FROM generate_series(1, 1000000) g;
			CREATE INDEX ON sbtest (k)`,
		traffic: `n := ` + pick(1e6) + `; UPDATE sbtest t SET k = t.k + 1 WHERE id = n;
			n := ` + pick(1e6) + `; UPDATE sbtest SET c = repeat(md5(random()::text), 3) WHERE id = n;
			n := ` + pick(1e6) + `; DELETE FROM sbtest WHERE id = n;
			INSERT INTO sbtest VALUES (n, ` + pick(1e6) + `, repeat(md5(random()::text), 3), md5(random()::text));`,
		transactions: 75_000,
	},
	smallInserts,
	{
		name: "hot rows with a CHECK",
		setup: `CREATE TABLE stock (id int PRIMARY KEY, quantity bigint NOT NULL CHECK (quantity >= 0), at timestamptz, note text);
			INSERT INTO stock SELECT g, 100000000, '2027-01-01', md5(g::text) FROM generate_series(1, 10000) g`,
		traffic: strings.Repeat(`n := 1 + floor(10000 * random() ^ 8);
			UPDATE stock SET quantity = quantity - `+pick(9)+`, at = clock_timestamp() WHERE id = n;`, 2),
		transactions: 150_000,
	},
	orderEntry,
	{
		name: "bulk updates",
		setup: `CREATE TABLE prices (id int PRIMARY KEY, price numeric(10,2) NOT NULL, name text NOT NULL);
			INSERT INTO prices SELECT g, g % 1000, md5(g::text) FROM generate_series(1, 1000000) g`,
		traffic:      `n := ` + pick(990_000) + `; UPDATE prices SET price = price + 1 WHERE id >= n AND id < n + 10000;`,
		transactions: 40,
	},
}

// columns repeats a piece of SQL for the numbers from 1 to n, which stand for its %[1]d.
func columns(n int, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(parts, ", ")
}

var shapeWorkloads = []workload{
	{
		name: "500 tables",
		setup: `DO $$ BEGIN FOR n IN 1..500 LOOP
			EXECUTE format('CREATE TABLE t%1$s (id int PRIMARY KEY, n int, v text);
				INSERT INTO t%1$s SELECT g, 0, md5(g::text) FROM generate_series(1, 1000) g', n); END LOOP; END $$`,
		traffic: `EXECUTE format('UPDATE t%s SET n = n + 1 WHERE id = %s', ` + pick(500) + `, ` + pick(1000) + `);
			EXECUTE format('INSERT INTO t%s VALUES (%s, 0, ''new'')', ` + pick(500) + `, 1000 + i);`,
		transactions: 150_000,
	},
	{
		name: "200 columns",
		setup: `CREATE TABLE wide (id int PRIMARY KEY, ` + columns(100, "n%[1]d int, v%[1]d text") + `);
			INSERT INTO wide SELECT g, ` + columns(100, "g + %[1]d, 'v%[1]d ' || g") + ` FROM generate_series(1, 50000) g`,
		traffic: `n := ` + pick(5e4) + `; UPDATE wide SET n7 = n7 + 1 WHERE id = n;
			INSERT INTO wide VALUES (50000 + i, ` + columns(100, "i + %[1]d, 'v%[1]d ' || i") + `);`,
		transactions: 20_000,
	},
	{
		name:  "1 MB values",
		setup: `CREATE TABLE documents (id int PRIMARY KEY, body text); ALTER TABLE documents ALTER body SET STORAGE EXTERNAL`,
		traffic: `INSERT INTO documents VALUES (i, repeat(md5(i::text), 32768));
			UPDATE documents SET body = repeat(md5(random()::text), 32768) WHERE id = i / 2;`,
		transactions: 150,
	},
	{
		name: "composite key",
		setup: `CREATE TABLE readings (site text, day date, n int, value numeric, PRIMARY KEY (site, day, n));
			INSERT INTO readings SELECT 'site ' || g % 100, date '2026-01-01' + g / 100 % 300, g / 30000, 0
				FROM generate_series(0, 299999) g`,
		traffic: `k := ` + pick(3e5) + ` - 1; UPDATE readings r SET value = value + 1
			WHERE site = 'site ' || k % 100 AND day = date '2026-01-01' + k / 100 % 300 AND r.n = k / 30000;`,
		transactions: 200_000,
	},
	{
		name: "UUID key",
		setup: `CREATE TABLE sessions (id uuid PRIMARY KEY, hits int);
			INSERT INTO sessions SELECT md5(g::text)::uuid, 0 FROM generate_series(1, 300000) g`,
		traffic: `n := ` + pick(3e5) + `; UPDATE sessions SET hits = hits + 1 WHERE id = md5(n::text)::uuid;
			INSERT INTO sessions VALUES (gen_random_uuid(), 0);`,
		transactions: 100_000,
	},
	{
		name: "big keyless table",
		setup: `CREATE TABLE log (n int, line text, seen int); ALTER TABLE log REPLICA IDENTITY FULL;
			INSERT INTO log SELECT g, md5(g::text), NULL FROM generate_series(1, 300000) g`,
		traffic:      `UPDATE log l SET seen = i WHERE l.n % 6000 = i; DELETE FROM log l WHERE l.n % 6000 = 100 + i;`,
		transactions: 3,
	},
}
