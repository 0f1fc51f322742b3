// Grace-webhook is an admission webhook that shortens the grace period of pods, as GKE Autopilot does for spot pods.
//
//	grace-webhook SECONDS CERTIFICATE KEY
//
// The last two are PEM text. It serves on port 8443.
package main

import (
	"crypto/tls"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"time"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: grace-webhook SECONDS CERTIFICATE KEY")
	}
	certificate, err := tls.X509KeyPair([]byte(os.Args[2]), []byte(os.Args[3]))
	if err != nil {
		log.Fatal(err)
	}
	patch := []byte(`[{"op": "add", "path": "/spec/terminationGracePeriodSeconds", "value": ` + os.Args[1] + `}]`)
	http.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID string } }
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{
			"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
			"response": map[string]any{"uid": review.Request.UID, "allowed": true, "patchType": "JSONPatch", "patch": patch},
		})
	})
	server := &http.Server{Addr: ":8443", ReadHeaderTimeout: time.Minute, TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}}}
	log.Fatal(server.ListenAndServeTLS("", ""))
}
