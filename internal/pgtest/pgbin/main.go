// Command pgbin prints the folder of the PostgreSQL programs that the tests will use.
package main

import (
	"fmt"
	"log"

	"github.com/cairn-cdc/cairn/internal/pgtest"
)

func main() {
	dir, err := pgtest.Bin()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dir)
}
