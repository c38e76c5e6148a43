package clients

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/grantway/grantway/api/v1alpha1"
)

// images hold the launchers that most servers are started with.
var images = map[string]string{
	"npx": "node:24-slim",
	"uvx": "ghcr.io/astral-sh/uv:python3.13-bookworm-slim",
}

func (c *conversion) addSource() error {
	transport, address, command := c.text("type"), cmp.Or(c.text("url"), c.text("serverUrl")), strings.TrimSpace(c.text("command"))
	switch {
	case transport == "ws" || transport == "sdk":
		return fmt.Errorf("the gateway does not speak the transport %s", transport)
	case address != "" && command != "":
		return errors.New("it has both a command and a url")
	case address != "":
		return c.addRemote(c.value(address), c.headers())
	case command == "":
		return errors.New("it has neither a command nor a url")
	}

	env, args := c.environment(), c.list("args")
	// Some files have the whole line as the command. A path may have spaces in it, and stays whole.
	if words := strings.Fields(command); len(words) > 1 && !strings.ContainsAny(words[0], `/\$`) {
		if strings.ContainsAny(command, `"'`) {
			return errors.New("its command is a whole line with quotes; put the arguments in args")
		}
		command, args = words[0], slices.Concat(words[1:], args)
	}
	// On Windows, programs are started through the shell.
	if strings.EqualFold(command, "cmd") && len(args) > 1 && strings.EqualFold(args[0], "/c") {
		command, args = strings.TrimSpace(args[1]), args[2:]
	}
	if i := slices.IndexFunc(args, isRelay); i >= 0 && i+1 < len(args) {
		return c.addRelayed(args[i+1:], env)
	}
	c.addHosted(c.value(command), args, env)
	return nil
}

func (c *conversion) values(key string) map[string]value {
	values := map[string]value{}
	for name, text := range c.table(key) {
		values[name] = c.value(text)
	}
	return values
}

func (c *conversion) headers() map[string]value {
	headers := c.values("headers")
	maps.Copy(headers, c.values("http_headers"))
	for name, variable := range c.table("env_http_headers") {
		headers[name] = c.lookUp(variable)
	}
	if variable := c.text("bearer_token_env_var"); variable != "" {
		token := c.lookUp(variable)
		token.text = "Bearer " + token.text
		headers["Authorization"] = token
	}
	return headers
}

func (c *conversion) environment() map[string]value {
	env := map[string]value{}
	for _, name := range c.list("env_vars") {
		env[name] = c.lookUp(name)
	}
	maps.Copy(env, c.values("env"))
	return env
}

// isRelay reports whether an argument names mcp-remote, which only carries stdio to a URL.
func isRelay(arg string) bool { return arg == "mcp-remote" || strings.HasPrefix(arg, "mcp-remote@") }

// addRelayed imports the server behind mcp-remote, which fills in its headers from its own environment.
func (c *conversion) addRelayed(args []string, env map[string]value) error {
	c.own = env
	var address string
	headers := map[string]value{}
	for i := 0; i < len(args); i++ {
		switch flag, _, _ := strings.Cut(args[i], "="); {
		case flag == "--header" && i+1 < len(args):
			i++
			name, text, _ := strings.Cut(args[i], ":")
			headers[strings.TrimSpace(name)] = c.expand(strings.TrimSpace(text))
		case strings.HasPrefix(flag, "--") && flag != "--allow-http" && flag != "--transport":
			c.unread["mcp-remote "+flag] = true
		case address == "" && (strings.Contains(args[i], "://") || strings.HasPrefix(args[i], "${")):
			address = args[i]
		}
	}
	return c.addRemote(c.value(address), headers)
}

var (
	scheme = regexp.MustCompile(`^(?i)(Bearer|Basic|Token)\pZ+`)
	// ownHeader matches what clients are told to send, and the gateway sends by itself.
	ownHeader = regexp.MustCompile(`^(?i:accept|content-type|mcp-protocol-version)$`)
)

// addRemote moves every header's value into the Secret, since nothing tells which of them are secret.
func (c *conversion) addRemote(address value, headers map[string]value) error {
	if len(address.missing) > 0 {
		return fmt.Errorf("its url needs ${%s}, which has no value here", address.missing[0])
	}
	parsed, err := url.Parse(strings.TrimSpace(address.text))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("its url is not an http or https URL")
	}
	if user := parsed.User; user != nil {
		password, _ := user.Password()
		headers["Authorization"] = value{text: "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))}
	}
	parsed.User, parsed.Fragment = nil, ""
	if !c.KeepURLs && (looksSecret(parsed.RequestURI()) || slices.ContainsFunc(address.taken, secretName.MatchString)) {
		return errors.New("its url seems to hold a credential, which no Secret can stand in for; move that into a header, or use --keep-urls")
	}

	c.spec.Remote = &v1alpha1.RemoteSource{URL: parsed.String()}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		v := headers[name]
		if ownHeader.MatchString(name) || v.text == "" && !v.indirect() {
			continue
		}
		// A value that was copied from a page may have a no-break space after its scheme.
		prefix := ""
		if found := scheme.FindStringSubmatch(strings.TrimLeftFunc(v.text, unicode.IsSpace)); found != nil {
			prefix = found[1] + " "
			_, v.text, _ = strings.Cut(v.text, found[0])
		}
		if v.text = strings.TrimSpace(v.text); strings.ContainsFunc(v.text, unicode.IsControl) {
			return fmt.Errorf("the header %q has a line break or another control character in it", name)
		}
		c.spec.Headers = append(c.spec.Headers, v1alpha1.Header{Name: v1alpha1.HeaderName(name), Prefix: prefix, SecretKeyRef: new(c.keep(name, v))})
	}
	return nil
}

var plainName = regexp.MustCompile(`(?i)^(\w*(LOG_?LEVEL|DEBUG|_PORT)|PORT|NODE_ENV|TZ|LANG|PATH)$`)

// isPlain holds for the few variables that are known to be no secret. Every other goes into the Secret.
func isPlain(name, text string) bool {
	return plainName.MatchString(name) || text == "" || text == "true" || text == "false"
}

func (c *conversion) addHosted(command value, args []string, env map[string]value) {
	hosted := &v1alpha1.HostedSource{}
	c.spec.Hosted = hosted
	addSecret := func(name string, v value) {
		hosted.Env = append(hosted.Env, v1alpha1.EnvVar{Name: v1alpha1.EnvName(name), ValueFrom: &v1alpha1.SecretValue{SecretKeyRef: c.keep(name, v)}})
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if v := env[name]; v.indirect() || looksSecret(v.text) || !isPlain(name, v.text) {
			addSecret(name, v)
		} else {
			hosted.Env = append(hosted.Env, v1alpha1.EnvVar{Name: v1alpha1.EnvName(name), Value: literally(v.text)})
		}
	}

	words := []value{command}
	for _, arg := range args {
		words = append(words, c.value(arg))
	}
	for i, word := range words {
		afterFlag := i > 0 && isSecretFlag(words[i-1].text) && !strings.HasPrefix(word.text, "--") && word.text != ""
		if !word.indirect() && !afterFlag && (i == 0 || !looksSecret(word.text)) {
			hosted.Args = append(hosted.Args, literally(word.text))
			continue
		}
		name := fmt.Sprintf("MCP_ARG_%d", i)
		addSecret(name, word)
		hosted.Args = append(hosted.Args, "$("+name+")")
	}
	hosted.Command, hosted.Args = hosted.Args[:1], hosted.Args[1:]

	if hosted.Image = images[command.text]; hosted.Image == "" {
		c.note("in a cluster, set spec.hosted.image to one that holds its command")
	}
}

func isSecretFlag(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && secretName.MatchString(word)
}

// literally keeps $(NAME) from being expanded when the server is started.
func literally(text string) string { return strings.ReplaceAll(text, "$", "$$") }
