// Command typecheck checks packages and all that they import from source, for the GOOS and GOARCH of its arguments.
// To compile them for a second system would take ten times as long.
//
//	go run ./test/typecheck darwin arm64 ./cmd/...
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: typecheck GOOS GOARCH PACKAGE...")
	}
	config := &packages.Config{
		Mode: packages.NeedImports | packages.NeedDeps | packages.NeedSyntax | packages.NeedTypes,
		Env:  append(os.Environ(), "GOOS="+os.Args[1], "GOARCH="+os.Args[2]),
	}
	loaded, err := packages.Load(config, os.Args[3:]...)
	if err != nil {
		log.Fatal(err)
	}
	if packages.PrintErrors(loaded) > 0 {
		os.Exit(1)
	}
}
