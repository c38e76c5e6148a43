package search_test

import (
	"testing"

	"github.com/grantway/grantway/runtime/search"
)

func TestTheBestToolComesFirst(t *testing.T) {
	documents := []search.Document{
		{Name: "git_list_repositories", Description: "List the repositories of an organization."},
		{Name: "git_createPullRequest", Description: "Propose that a branch be merged.", Arguments: "repository title"},
		{Name: "git_list_pull_requests", Description: "List pull requests in a repository."},
		{Name: "git_list", Description: "List anything: files, branches, tags, pull requests, issues, releases, workflows, users and teams."},
		{Name: "dns_getDNSRecords", Description: "Fetch a zone."},
		{Name: "chat_post", Description: "Send a message to a channel.", Arguments: "channel text thread"},
		{Name: "weather", Description: "天気予報を取得"},
	}
	index := search.NewIndex(documents)
	for query, want := range map[string]string{
		"create a pull request":      "git_createPullRequest",
		"listing open PULL requests": "git_list_pull_requests",
		"repos":                      "git_list_repositories",
		"git_list":                   "git_list",
		"dns record":                 "dns_getDNSRecords",
		"sending messages":           "chat_post",
		"reply in a thread":          "chat_post",
		"天気":                         "weather",
		"the of a":                   "",
		"kubernetes":                 "",
	} {
		got := ""
		if found := index.Search(query, 1, func(int) bool { return true }); len(found) > 0 {
			got = documents[found[0]].Name
		}
		if got != want {
			t.Errorf("%q found %q, want %q", query, got, want)
		}
	}
}
