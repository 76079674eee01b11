// Gettool prints the path of each named tool, and installs or builds it first if need be.
package main

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/tools"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatalf("usage: gettool NAME...\nnames: %s", strings.Join(tools.Names(), " "))
	}
	for _, name := range os.Args[1:] {
		path, err := tools.Path(name)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(path)
	}
}
