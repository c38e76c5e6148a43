package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
)

// callForever calls a tool with the token of each file, and prints a line of the outcomes every second.
func callForever(url string, tokenFiles []string) {
	for ; ; time.Sleep(time.Second) {
		var outcomes []string
		for _, file := range tokenFiles {
			outcome, err := callAs(url, file)
			if err != nil {
				outcome = err.Error()
			}
			outcomes = append(outcomes, outcome)
		}
		fmt.Println(strings.Join(outcomes, " "))
	}
}

// callAs returns the caller as the upstream saw it, or the refusal's code.
func callAs(url, tokenFile string) (string, error) {
	token, err := os.ReadFile(tokenFile)
	if err != nil {
		return "", err
	}
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader("{}"))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+string(token))
	response, err := (&http.Client{Timeout: 5 * time.Second}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var reply struct {
		Data  receipt
		Error struct{ Code string }
	}
	err = json.NewDecoder(response.Body).Decode(&reply)
	return cmp.Or(reply.Error.Code, reply.Data.Caller), err
}
