// Witness serves package witness from a pod.
package main

import (
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/agentdrain/agentdrain/test/witness"
)

func main() {
	server := &http.Server{Addr: fmt.Sprint(":", witness.Port), Handler: witness.Handler(), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}
