// Command generate writes the manual's pages of commands and of gates' values to the folder that it is given.
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/sluice-cd/sluice/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate DIR")
	}
	for name, page := range map[string]string{"cli.md": cli.Reference(), "expressions.md": expressions()} {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), []byte(page), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
