package clients

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// value is a setting with its variables filled in.
type value struct {
	text string
	// taken are the variables that it has from the environment, and missing those that nothing gives.
	taken, missing []string
}

// indirect reports whether the file kept the value out of itself, which is how people mark a secret.
func (v value) indirect() bool { return len(v.taken)+len(v.missing) > 0 }

// variables fills in what a client would.
type variables struct {
	// workspace is the folder that holds the file, or that holds its .vscode or .cursor.
	workspace string
	// own come before the environment.
	own map[string]value
}

func variablesFor(path string) variables {
	path, _ = filepath.Abs(path) // it fails only if the current folder is gone
	folder := filepath.Dir(path)
	if name := filepath.Base(folder); name == ".vscode" || name == ".cursor" || name == ".devcontainer" {
		folder = filepath.Dir(folder)
	}
	return variables{workspace: folder}
}

// reference is ${NAME} and ${NAME:-default} for Claude Code, and ${env:NAME}, ${input:id} and ${userHome} for editors.
var reference = regexp.MustCompile(`\$\{[^{}]+\}`)

func (vars variables) expand(text string) (v value) {
	v.text = reference.ReplaceAllStringFunc(text, func(found string) string {
		name, fallback, hasFallback := strings.Cut(found[2:len(found)-1], ":-")
		if path, ok := vars.path(name); ok {
			return path
		}
		filled := vars.lookUp(strings.TrimPrefix(name, "env:"))
		if hasFallback && filled.text == "" {
			return fallback
		}
		v.taken, v.missing = append(v.taken, filled.taken...), append(v.missing, filled.missing...)
		return filled.text
	})
	return v
}

func (vars variables) lookUp(name string) value {
	if own, ok := vars.own[name]; ok {
		return own
	}
	if text := os.Getenv(name); text != "" {
		return value{text: text, taken: []string{name}}
	}
	return value{missing: []string{name}}
}

func (vars variables) path(name string) (string, bool) {
	switch name {
	case "workspaceFolder":
		return vars.workspace, true
	case "workspaceFolderBasename":
		return filepath.Base(vars.workspace), true
	case "userHome":
		home, err := os.UserHomeDir()
		return home, err == nil
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	default:
		return "", false
	}
}

var (
	// secretName matches the names of flags, variables and parameters that carry secrets.
	secretName = regexp.MustCompile(`(?i)key|token|secret|passw|pwd|auth|credential|bearer|cookie|signature|(^|[-_])(pat|sig|pass|code|dsn)$`)
	// secretText matches a URL with a user, the tokens of some well-known services, and a JWT.
	secretText = regexp.MustCompile(`://[^/\s]*@|(?i:bearer )|\b(sk[-_]|rk_|gh[opusr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|gw_|eyJ)[\w-]{8}`)
	// namedPart matches the name in NAME=value and "name": value, anywhere in a text.
	namedPart = regexp.MustCompile(`([\w-]+)["']?\s*[=:]`)
	longWord  = regexp.MustCompile(`[A-Za-z0-9_+=-]{24,}`)
	digit     = regexp.MustCompile(`\d`)
)

// looksSecret errs towards yes: an argument that is moved into a Secret works as before.
func looksSecret(text string) bool {
	for _, part := range namedPart.FindAllStringSubmatch(text, -1) {
		if secretName.MatchString(part[1]) {
			return true
		}
	}
	for _, word := range longWord.FindAllString(text, -1) {
		if len(digit.FindAllString(word, 2)) == 2 {
			return true
		}
	}
	return secretText.MatchString(text)
}
