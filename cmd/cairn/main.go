// Command cairn applies a trail of committed changes to a database.
package main

import (
	"os"

	"github.com/cairn-cdc/cairn/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
