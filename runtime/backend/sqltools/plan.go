package sqltools

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/tooldef"
)

const checkTimeout = 30 * time.Second

var dataStatement = regexp.MustCompile(`(?i)^[\s(]*(select|values|table|with|insert|replace|merge|update|delete|call)\b`)

// plan is a source's statements, checked against its migrated database.
type plan struct {
	tools    map[string]preparedTool
	problems map[string]string
}

type preparedTool struct {
	steps    []step
	readOnly bool
}

// step is one of a tool's statements.
type step struct {
	statement
	// limited is the statement with the row cap in it, or "" if it is not a query.
	limited string
	types   valueTypes
}

// Check finds what it can without the source's database. For SQLite it tries the migrations
// and statements on an empty one in memory. PostgreSQL's statements are only read.
func Check(ctx context.Context, spec *v1alpha1.SQLSource) []policy.Finding {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	problems, err := tryOffline(ctx, spec)
	if failed, ok := errors.AsType[*migrationError](err); ok {
		return []policy.Finding{{Field: failed.field(), Message: failed.message}}
	} else if err != nil {
		return []policy.Finding{{Field: "spec.sql", Message: err.Error()}}
	}
	var findings []policy.Finding
	for i, tool := range spec.Tools {
		if problem := problems[tool.Name]; problem != "" {
			findings = append(findings, policy.Finding{Field: fmt.Sprintf("spec.sql.tools[%d].statement", i), Message: problem})
		}
	}
	return findings
}

func tryOffline(ctx context.Context, spec *v1alpha1.SQLSource) (problems map[string]string, _ error) {
	if spec.Database != nil {
		return readTools(spec).problems, nil
	}
	db := openSQLiteInMemory()
	defer db.close()
	if err := migrate(ctx, db, spec.Migrations); err != nil {
		return nil, err
	}
	p, err := prepare(ctx, db, spec)
	if err != nil {
		return nil, err
	}
	return p.problems, nil
}

// readTools makes the checks that need no database.
func readTools(spec *v1alpha1.SQLSource) *plan {
	lexer := sqliteLexer
	if spec.Database != nil {
		lexer = postgresLexer
	}
	p := &plan{tools: map[string]preparedTool{}, problems: map[string]string{}}
	for _, tool := range spec.Tools {
		if read, err := readTool(tool, lexer); err != nil {
			p.problems[tool.Name] = err.Error()
		} else {
			p.tools[tool.Name] = read
		}
	}
	return p
}

func readTool(tool v1alpha1.SQLTool, dialect lexer) (preparedTool, error) {
	read := preparedTool{readOnly: tool.ReadOnly}
	statements, err := parseStatements(tool.Statement, dialect)
	if err != nil {
		return read, err
	}
	var parameters []string
	for _, parsed := range statements {
		if !dataStatement.MatchString(parsed.sql) {
			return read, errors.New("it must be a SELECT, INSERT, UPDATE or DELETE; changes to the schema belong in migrations")
		}
		read.steps, parameters = append(read.steps, step{statement: parsed}), append(parameters, parsed.parameters...)
	}
	return read, checkArguments(tool, parameters)
}

func prepare(ctx context.Context, db engine, spec *v1alpha1.SQLSource) (*plan, error) {
	p := readTools(spec)
	for name, tool := range p.tools {
		switch err := tool.compile(ctx, db); {
		case is[refusal](err):
			p.problems[name] = err.Error()
			delete(p.tools, name)
		case err != nil:
			return nil, err
		}
	}
	return p, nil
}

func (t preparedTool) compile(ctx context.Context, db engine) error {
	for i := range t.steps {
		if err := t.steps[i].compile(ctx, db, t.readOnly); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) compile(ctx context.Context, db engine, readOnly bool) (err error) {
	if s.types, err = db.compile(ctx, s.sql); err != nil {
		return err
	}
	limited := db.limit(s.sql, MaxRows+1)
	switch _, err := db.compile(ctx, limited); {
	case err == nil:
		s.limited = limited
	case !is[refusal](err):
		return err
	case readOnly:
		return refusal("it writes, but the tool is readOnly")
	}
	return nil
}

// checkArguments catches a misspelt parameter, which would silently be NULL.
func checkArguments(tool v1alpha1.SQLTool, parameters []string) error {
	if tool.InputSchema == nil {
		return nil
	}
	definition, err := tooldef.Parse(tooldef.Declare(tool.Name, "", tool.InputSchema.Raw, false))
	if err != nil {
		return nil //nolint:nilerr // The compiler reports a bad schema, at its own field.
	}
	if i := slices.IndexFunc(parameters, func(name string) bool { return name[0] == ':' && !definition.Declares(name[1:]) }); i >= 0 {
		return fmt.Errorf("%s is not among the properties of inputSchema", parameters[i])
	}
	return nil
}
