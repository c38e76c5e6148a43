package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/grantway/grantway/api/v1alpha1"
)

// postgresOptions are the options that a tenant's URL may set, with their values. Most others name a file or another host.
var postgresOptions = map[string]string{
	"application_name": ".*", "options": ".*", "search_path": ".*", "connect_timeout": "[0-9]{1,9}",
	"channel_binding":      "disable|prefer|require",
	"sslmode":              "disable|allow|prefer|require|verify-ca|verify-full",
	"sslnegotiation":       "postgres|direct",
	"target_session_attrs": "any|read-write|read-only|primary|standby|prefer-standby",
}

// SQL is a sql source, resolved.
type SQL struct {
	*v1alpha1.SQLSource
	// Postgres is nil for SQLite.
	Postgres *Postgres
}

// Postgres is a PostgreSQL database on one TCP host. All of it is secret.
type Postgres struct {
	// Port is "" for the default.
	Host, Port, User, Password, Database string
	Options                              url.Values
}

// String keeps the address and the password out of logs.
func (Postgres) String() string { return "postgres://[hidden]" }

func (c *compilation) resolveSQL(spec *v1alpha1.McpServerSpec, status *Status) *SQL {
	if spec.SQL == nil {
		return nil
	}
	source := &SQL{SQLSource: spec.SQL}
	if database := spec.SQL.Database; database != nil {
		const field = "spec.sql.database.secretKeyRef"
		if text, ok := c.secret(&database.SecretKeyRef, status, field); ok {
			var err error
			if source.Postgres, err = parsePostgresURL(text); err != nil {
				status.fault(ReasonInvalid, field, "%v", err)
			}
		}
	} else if c.InCluster && c.Tenant.Replicated() {
		status.fault(ReasonInvalid, "spec.sql.database", "the tenant has several replicas, which can't share a SQLite file; name a PostgreSQL database")
	}
	return source
}

// parsePostgresURL quotes nothing in its errors: with one character unescaped, any part may be the password.
func parsePostgresURL(text string) (*Postgres, error) {
	malformed := errors.New("the value must be postgres://USER:PASSWORD@HOST[:PORT]/DATABASE, with one host and special characters percent-encoded")
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" ||
		u.User.Username() == "" || u.Hostname() == "" || strings.Contains(u.Host, ",") || u.Fragment != "" {
		return nil, malformed
	}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, malformed
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), "5432"), 10, 16); err != nil || port == 0 {
		return nil, malformed
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if err := checkPostgresOption(name, options[name]); err != nil {
			return nil, err
		}
	}
	password, _ := u.User.Password()
	return &Postgres{
		Host: u.Hostname(), Port: u.Port(), User: u.User.Username(), Password: password,
		Database: strings.TrimPrefix(u.Path, "/"), Options: options,
	}, nil
}

func checkPostgresOption(name string, values []string) error {
	pattern, known := postgresOptions[name]
	switch fits, _ := regexp.MatchString("^("+pattern+")?$", values[0]); {
	case !known:
		return errors.New("the URL may have only these options: " + strings.Join(slices.Sorted(maps.Keys(postgresOptions)), ", "))
	case len(values) > 1: // psql takes the last, so taking the first could turn TLS off unnoticed
		return fmt.Errorf("the URL has the option %s more than once", name)
	case !fits:
		return fmt.Errorf("the URL's %s is not valid; it must match %s", name, pattern)
	default:
		return nil
	}
}
