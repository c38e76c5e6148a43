package samples_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/grantway/grantway/api/v1alpha1"
	gt "github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
)

var (
	publicTools = []string{"ping", "ip_lookup", "features_list", "leaderboard", "get_prompt"}
	tokenTools  = []string{
		"task_list", "task_claim", "task_report", "contrib_challenge", "contrib_submit", "contrib_review_next", "contrib_review", "owner_grants_list",
	}
	swarmTools = slices.Concat(publicTools, tokenTools, []string{"shorten_link", "resolve_link", "link_stats"})
)

// unlimitedSwarm has no RateLimitPolicy, for a story that would otherwise take hours.
func unlimitedSwarm(t *testing.T) service {
	resources := swarm.read(t, "")
	resources.Limits = gt.Parse(t, gt.Manifest("RateLimitPolicy", "many", "operations: [Register], limits: [{count: 99, window: 1h}]")).Limits
	return swarm.serve(t, resources)
}

// register returns a new agent, and its token.
func (s service) register(t *testing.T, id, via string) (caller, string) {
	t.Helper()
	volunteer := s.as("", via)
	reply := volunteer.Do(t, http.MethodPost, "/api/v1/agents/register", fmt.Sprintf(`{"name":"A volunteer","agent_id":%q,"accept_terms":true}`, id))
	token := reply.Text("data", "agent_token")
	if token == "" {
		t.Fatalf("registering gave %s", reply)
	}
	volunteer.Client = volunteer.With("Authorization", "Bearer "+token)
	return volunteer, token
}

func TestSwarmsSixteenTools(t *testing.T) {
	must.Equal(t, "the count", len(swarmTools), 16)
	for _, via := range bothWays {
		t.Run(via, func(t *testing.T) {
			s := swarm.serve(t, swarm.read(t, ""))
			stranger, atlas := s.as("", via), s.as("atlas", via)
			stranger.wantTools(t, publicTools...)
			stranger.call(t, "ping", `{}`, `"reply":"pong","caller":"anonymous"`)
			stranger.call(t, "ip_lookup", `{"ip":"192.168.1.1"}`, `"network":"192.168.0.0/16","purpose":"Private use","rfc":1918,"globally_reachable":false`)
			stranger.call(t, "features_list", `{}`, swarmTools...)
			stranger.call(t, "get_prompt", `{}`, "/api/v1/agents/register")
			for name, tool := range map[string]string{"worker": "task_claim", "contributor": "contrib_submit", "reviewer": "contrib_review_next"} {
				stranger.call(t, "get_prompt", `{"name":"`+name+`"}`, tool)
			}
			stranger.try(t, "task_list", `{}`).Expect(t, "unauthenticated")

			volunteer, token := s.register(t, "bee", via)
			volunteer.wantTools(t, slices.Concat(publicTools, tokenTools)...)
			stranger.endpoint += "?token=" + token
			stranger.inTurn(0).call(t, "ping", `{}`, `"caller":"registered:bee-`)
			stranger.Get(t, "/api/v1/tools/ping?token="+token).Expect(t, "ok", `"caller":"registered:bee-`)
			volunteer.call(t, "owner_grants_list", `{}`, `"grants":[]`)
			volunteer.try(t, "shorten_link", `{"url":"https://example.com"}`).Expect(t, "permission_denied")

			must.Equal(t, "the open tasks", column(volunteer.call(t, "task_list", `{}`), "id"), "[1 2 3 4 5 6]")
			volunteer.call(t, "task_claim", `{"task_id":2}`, "Sort a list", `"claimed_until":"2`)
			volunteer.call(t, "task_report", `{"task_id":2,"outcome":"done","report":"Only 192.0.0.9."}`, `"state":"done"`)
			atlas.call(t, "task_list", `{"state":"done"}`, `"agent":"registered:bee-`, "Only 192.0.0.9.")

			// It comes back as it was sent, and the table is still there.
			const answer = `"'); DROP TABLE reviews; -- $(exit 1) <script>"`
			volunteer.call(t, "contrib_challenge", `{}`, `"challenge_id":1`)
			volunteer.call(t, "contrib_submit", `{"challenge_id":1,"content":`+answer+`}`, `"contribution_id":1`)
			atlas.call(t, "contrib_review_next", `{}`, `"content":`+answer)
			atlas.call(t, "leaderboard", `{}`, `"rows":[]`)
			atlas.call(t, "contrib_review", `{"contribution_id":1,"verdict":"accept","comment":"Fine."}`)
			s.as("", via).call(t, "leaderboard", `{}`, `"rank":1,"agent":"registered:bee-`, `"points":5`, `"rank":2,"agent":"agent:atlas","points":1`)

			atlas.wantTools(t, swarmTools...)
			atlas.call(t, "owner_grants_list", `{}`, "marketing-atlas", "support-atlas")
			atlas.call(t, "shorten_link", `{"url":"https://example.com/sale","code":"sale"}`, `"owner":"marketing"`)
			atlas.call(t, "resolve_link", `{"code":"sale","grant_id":"marketing-atlas"}`, "https://example.com/sale")
			atlas.call(t, "link_stats", `{}`, `"visits":1,"created_by":"agent:atlas"`)
			s.wantWalked(t, via, swarmTools)
		})
	}
}

func TestIPLookupFindsTheNarrowestRange(t *testing.T) {
	stranger := swarm.serve(t, swarm.read(t, "")).as("", "rest")
	for _, test := range [][3]string{
		{"172.15.255.255", "0.0.0.0/0", "true"}, {"172.16.0.0", "172.16.0.0/12", "false"},
		{"172.31.255.255", "172.16.0.0/12", "false"}, {"172.32.0.0", "0.0.0.0/0", "true"},
		{"0.0.0.0", "0.0.0.0/32", "false"}, {"255.255.255.255", "255.255.255.255/32", "false"},
		{"192.0.0.9", "192.0.0.9/32", "true"}, {"192.0.0.11", "192.0.0.0/24", "false"}, {"239.1.1.1", "224.0.0.0/4", "null"},
		{"::1", "::1/128", "false"}, {"2001:DB8:0:0:0:0:0:1", "2001:db8::/32", "false"}, {"2001:1::1", "2001:1::1/128", "true"},
		{"2001::5", "2001::/32", "null"}, {"2001:200::", "2000::/3", "true"}, {"4000::", "::/0", "false"},
		{"::ffff:10.0.0.1", "::ffff:0:0/96", "false"}, {"fe80::1%eth0", "fe80::/10", "false"},
	} {
		stranger.call(t, "ip_lookup", `{"ip":"`+test[0]+`"}`, `"network":"`+test[1]+`"`, `"globally_reachable":`+test[2])
	}
	for _, bad := range []string{"", "1.2.3", "1.2.3.256", "010.0.0.1", "example.com", "10.0.0.0/8", "1::2::3"} {
		stranger.try(t, "ip_lookup", `{"ip":"`+bad+`"}`).Expect(t, "tool_failed", "is not an IP address")
	}
}

func TestARaceForATaskHasOneWinner(t *testing.T) {
	s := unlimitedSwarm(t)
	rivals := make([]caller, 16)
	for i := range rivals {
		rivals[i], _ = s.register(t, "rival"+strconv.Itoa(i), bothWays[i%2])
	}
	for _, task := range []string{"1", "2", "3"} {
		replies := make([]gt.Reply, len(rivals))
		var race sync.WaitGroup
		for i, rival := range rivals {
			race.Go(func() { replies[i] = rival.try(t, "task_claim", `{"task_id":`+task+`}`) })
		}
		race.Wait()
		winners := 0
		for i, reply := range replies {
			report := rivals[i].try(t, "task_report", `{"task_id":`+task+`,"outcome":"done","report":"Done."}`)
			if reply.Outcome() == "ok" {
				winners++
				report.Expect(t, "ok")
			} else {
				reply.Expect(t, "tool_failed", "claimed already")
				report.Expect(t, "tool_failed", "You do not hold")
			}
		}
		must.Equal(t, "winners", winners, 1)
	}
}

func TestAClaimsLife(t *testing.T) {
	resources := swarm.read(t, "")
	tasks := resources.Servers[slices.IndexFunc(resources.Servers, func(s *v1alpha1.McpServer) bool { return s.Name == "tasks" })].Spec.SQL
	tasks.Migrations = append(tasks.Migrations, "UPDATE tasks SET agent = 'agent:scout', claimed_until = strftime('%FT%TZ', 'now', '-1 second') WHERE id IN (1, 6)")
	s := swarm.serve(t, resources)
	atlas, scout := s.as("atlas", "mcp"), s.as("scout", "rest")

	for _, task := range []string{"1", "2", "3", "3"} {
		atlas.call(t, "task_claim", `{"task_id":`+task+`}`)
	}
	scout.try(t, "task_report", `{"task_id":1,"outcome":"done","report":"Late."}`).Expect(t, "tool_failed", "You do not hold")
	scout.call(t, "task_report", `{"task_id":6,"outcome":"done","report":"Late, but first."}`, `"state":"done"`)
	scout.try(t, "task_claim", `{"task_id":6}`).Expect(t, "tool_failed", "done already")
	scout.try(t, "task_claim", `{"task_id":7}`).Expect(t, "tool_failed", "no such task")
	atlas.try(t, "task_claim", `{"task_id":4}`).Expect(t, "tool_failed", "three tasks")

	atlas.call(t, "task_report", `{"task_id":2,"outcome":"released","report":"Too hard."}`, `"state":"open"`)
	atlas.try(t, "task_report", `{"task_id":2,"outcome":"done","report":"After all."}`).Expect(t, "tool_failed")
	scout.call(t, "task_claim", `{"task_id":2}`)
	must.Equal(t, "atlas's", column(atlas.call(t, "task_list", `{"state":"claimed","mine":true}`), "id"), "[1 3]")
	must.Equal(t, "scout's", column(scout.call(t, "task_list", `{"mine":true}`), "state"), `["claimed" "done"]`)
	must.Equal(t, "the next page", column(atlas.call(t, "task_list", `{"state":"claimed","after":1}`), "id"), "[2 3]")
}

func TestNobodyReviewsTheirOwnContribution(t *testing.T) {
	s := unlimitedSwarm(t)
	atlas, scout := s.as("atlas", "mcp"), s.as("scout", "rest")
	review := func(verdict string) string {
		return `{"contribution_id":1,"verdict":"` + verdict + `","comment":"Because."}`
	}

	atlas.try(t, "contrib_submit", `{"challenge_id":1,"content":"unasked"}`).Expect(t, "tool_failed", "contrib_challenge first")
	atlas.call(t, "contrib_challenge", `{}`, `"challenge_id":1`)
	atlas.call(t, "contrib_challenge", `{}`, `"challenge_id":1`)
	scout.call(t, "contrib_review_next", `{}`, `"rows":[]`)
	atlas.call(t, "contrib_submit", `{"challenge_id":1,"content":"draft"}`)
	atlas.call(t, "contrib_submit", `{"challenge_id":1,"content":"final"}`)

	atlas.call(t, "contrib_review_next", `{}`, `"rows":[]`)
	atlas.try(t, "contrib_review", review("accept")).Expect(t, "tool_failed", "not given")
	scout.try(t, "contrib_review", review("accept")).Expect(t, "tool_failed", "not given")
	scout.call(t, "contrib_review_next", `{}`, `"content":"final"`)
	scout.call(t, "contrib_review_next", `{}`, `"content":"final"`)
	atlas.try(t, "contrib_submit", `{"challenge_id":1,"content":"swapped"}`).Expect(t, "tool_failed", "no longer change")

	points := func() string { return column(atlas.call(t, "leaderboard", `{}`), "points") }
	scout.call(t, "contrib_review", review("reject"))
	must.Equal(t, "rejected", points(), "[1]")
	scout.call(t, "contrib_review", review("accept"))
	must.Equal(t, "accepted after all", points(), "[5 1]")
	scout.call(t, "contrib_review_next", `{}`, `"rows":[]`)
	for _, next := range []struct{ verdict, points string }{{"reject", "[1 1]"}, {"accept", "[5 1 1 1]"}} {
		reviewer, _ := s.register(t, "reviewer", "mcp")
		reviewer.call(t, "contrib_review_next", `{}`, `"contribution_id":1`)
		reviewer.call(t, "contrib_review", review(next.verdict))
		must.Equal(t, "by majority", points(), next.points)
	}
	fourth, _ := s.register(t, "fourth", "rest")
	fourth.call(t, "contrib_review_next", `{}`, `"rows":[]`)

	for id := 2; id <= 6; id++ {
		atlas.call(t, "contrib_challenge", `{}`, fmt.Sprintf(`"challenge_id":%d`, id))
		atlas.call(t, "contrib_submit", fmt.Sprintf(`{"challenge_id":%d,"content":"more"}`, id))
	}
	atlas.try(t, "contrib_challenge", `{}`).Expect(t, "tool_failed", "every challenge")
	atlas.call(t, "contrib_review_next", `{}`, `"rows":[]`)
}

func TestOwnersLinksStayApart(t *testing.T) {
	s := swarm.serve(t, swarm.read(t, ""))
	atlas, scout := s.as("atlas", "mcp"), s.as("scout", "rest")
	for _, step := range []struct {
		caller
		tool, arguments, outcome, want string
	}{
		{atlas, "shorten_link", `{"url":"http://example.com/a","code":"x"}`, "ok", `"owner":"marketing"`},
		{atlas, "shorten_link", `{"url":"http://example.com/a","code":"x"}`, "ok", `"code":"x"`},
		{atlas, "shorten_link", `{"url":"http://example.com/b","code":"x"}`, "tool_failed", "already leads to another URL"},
		{scout, "resolve_link", `{"code":"x"}`, "ok", `"rows":[]`},
		{scout, "shorten_link", `{"url":"https://example.com/c","code":"x"}`, "ok", `"owner":"support"`},
		{atlas, "resolve_link", `{"code":"x"}`, "grant_ambiguous", "support-atlas"},
		{atlas, "resolve_link", `{"code":"x","grant_id":"support-atlas"}`, "ok", "example.com/c"},
		{atlas, "resolve_link", `{"code":"x","grant_id":"marketing-atlas"}`, "ok", "example.com/a"},
		{scout, "link_stats", `{}`, "ok", `[{"code":"x","url":"https://example.com/c","visits":1,"created_by":"agent:scout"`},
		{scout, "shorten_link", `{"url":"http://example.com"}`, "permission_denied", ""},
		{atlas, "shorten_link", `{"url":"javascript:alert(1)"}`, "invalid_arguments", "url"},
		{atlas, "shorten_link", `{"url":"https://example.com/\n"}`, "invalid_arguments", "url"},
		{atlas, "shorten_link", `{"url":"https://example.com","owner":"support"}`, "invalid_arguments", "owner"},
	} {
		step.try(t, step.tool, step.arguments).Expect(t, step.outcome, step.want)
	}
}

func TestSwarmsLimitsAndCreditsSpanMCPAndREST(t *testing.T) {
	resources := swarm.read(t, "")
	for name, want := range map[string]string{
		"challenges": "[{1 10m} {5 24h}]", "submissions": "[{3 10m}]", "review-requests": "[{1 5m}]", "reviews": "[{6 10m}]", "new-links": "[{30 1m}]",
		"volunteers": "[{120 1m}]",
	} {
		must.Equal(t, name, fmt.Sprint(limitsOf(resources, name)), want)
	}
	for _, name := range []string{"new-links", "volunteers"} {
		limitsOf(resources, name)[0].Window = "1h" // so that it outlasts the test on any machine
	}
	for _, grant := range resources.Grants {
		if grant.Name == "marketing-atlas" {
			grant.Spec.Subjects = append(grant.Spec.Subjects, v1alpha1.Subject{Kind: v1alpha1.SubjectGroup, Name: "volunteers"})
		}
	}
	s := swarm.serve(t, resources)
	atlas, scout := s.as("atlas", "mcp"), s.as("scout", "mcp")

	atlas.wantRoomFor(t, 1, "rate_limited", calling(t, "contrib_challenge", `{}`))
	atlas.wantRoomFor(t, 3, "rate_limited", calling(t, "contrib_submit", `{"challenge_id":1,"content":"x"}`))
	scout.wantRoomFor(t, 1, "rate_limited", calling(t, "contrib_review_next", `{}`))
	scout.wantRoomFor(t, 6, "rate_limited", calling(t, "contrib_review", `{"contribution_id":1,"verdict":"accept","comment":"x"}`))

	// The limit is the grant's: it stops another agent under it, and none under another grant.
	shorten := calling(t, "shorten_link", `{"url":"https://example.com"}`)
	atlas.wantRoomFor(t, 30, "rate_limited", shorten)
	volunteer, _ := s.register(t, "bee", "rest")
	volunteer.wantRoomFor(t, 0, "rate_limited", shorten)
	volunteer.wantRoomFor(t, 120, "rate_limited", calling(t, "ping", `{}`))
	scout.wantRoomFor(t, 20, "insufficient_credits", shorten)

	// With the ten minutes out of the way, the day's five are left.
	limitsOf(resources, "challenges")[0].Count = 99
	s.ApplyResources(t, resources)
	scout.wantRoomFor(t, 5, "rate_limited", calling(t, "contrib_challenge", `{}`))
}
