// Usage: client URL... Posts to each URL with a transport of its own, which takes no proxy, and prints the status.
package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
)

func main() {
	client := http.Client{Transport: &http.Transport{}}
	for _, url := range os.Args[1:] {
		request, _ := http.NewRequest("POST", url, strings.NewReader(`{"queries": ["shoes"]}`))
		request.Header.Set("authorization", "Bearer "+os.Getenv("SCOUT_API_KEY"))
		reply, err := client.Do(request)
		if err != nil {
			panic(err)
		}
		reply.Body.Close()
		fmt.Println(reply.StatusCode)
	}
}
