// Command generate writes the manual's page of checks to the file that it is given.
package main

import (
	"log"
	"os"

	"github.com/sluice-cd/sluice/internal/manifest/review/report"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FILE")
	}
	if err := os.WriteFile(os.Args[1], []byte(report.Catalogue()), 0o644); err != nil {
		log.Fatal(err)
	}
}
