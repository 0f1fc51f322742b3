// Traffic starts runs at a URL without pause and with no retry, on connections that it keeps
// alive and on new ones. GET /outcomes counts the answers.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"sync"
	"time"
)

func main() {
	var (
		mu       sync.Mutex
		outcomes = map[string]int{}
	)
	for worker := range 4 {
		client := &http.Client{Transport: &http.Transport{DisableKeepAlives: worker == 0}, Timeout: time.Minute}
		go func() {
			for n := 0; ; n++ {
				outcome := post(client, fmt.Sprintf("%s/runs/traffic-%d-%d", os.Args[1], worker, n))
				mu.Lock()
				outcomes[outcome]++
				mu.Unlock()
				time.Sleep(100 * time.Millisecond)
			}
		}()
	}
	http.HandleFunc("GET /outcomes", func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(w).Encode(outcomes)
	})
	log.Fatal((&http.Server{Addr: ":8080", ReadHeaderTimeout: time.Minute}).ListenAndServe())
}

//nolint:gosec // The spec gives the URL.
func post(client *http.Client, url string) string {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, url, http.NoBody)
	if err != nil {
		return err.Error()
	}
	response, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.Status
}
