package pgtest

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Query runs statements on a connection of their own, as one transaction
// unless they say otherwise. It returns a line for each row: the columns as
// the server prints them, joined by "|", with NULL for a null.
func Query(ctx context.Context, url, sql string) ([]string, error) {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	return QueryOn(ctx, conn, sql)
}

// QueryOn is Query on an open connection.
func QueryOn(ctx context.Context, conn *pgconn.PgConn, sql string) ([]string, error) {
	var lines []string
	results := conn.Exec(ctx, sql)
	for results.NextResult() {
		rows := results.ResultReader()
		for rows.NextRow() {
			var columns []string
			for _, value := range rows.Values() {
				if value == nil {
					value = []byte("NULL")
				}
				columns = append(columns, string(value))
			}
			lines = append(lines, strings.Join(columns, "|"))
		}
		_, _ = rows.Close() // results.Close returns the same error
	}
	return lines, results.Close()
}
