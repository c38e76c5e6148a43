package sqltools

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"modernc.org/sqlite"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/tooldef"
)

const checkTimeout = 30 * time.Second

var dataStatement = regexp.MustCompile(`(?i)^\s*(select|values|with|insert|replace|update|delete)\b`)

// plan is a source's statements, checked against its migrated database.
type plan struct {
	tools    map[string]preparedTool
	problems map[string]string
}

type preparedTool struct {
	statement
	readOnly bool
	isQuery  bool
}

// Check tries a source's migrations and statements on an empty database in memory.
func Check(ctx context.Context, spec *v1alpha1.SQLSource) []policy.Finding {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	db := openDatabase("file::memory:?"+sharedOptions, 1)
	defer func() { _ = db.Close() }()

	plan, err := prepare(ctx, db, spec)
	if failed, ok := errors.AsType[*migrationError](err); ok {
		return []policy.Finding{{Field: failed.field(), Message: failed.message}}
	} else if err != nil {
		return []policy.Finding{{Field: "spec.sql", Message: err.Error()}}
	}
	var findings []policy.Finding
	for i, tool := range spec.Tools {
		if problem := plan.problems[tool.Name]; problem != "" {
			findings = append(findings, policy.Finding{Field: fmt.Sprintf("spec.sql.tools[%d].statement", i), Message: problem})
		}
	}
	return findings
}

func prepare(ctx context.Context, db *database, spec *v1alpha1.SQLSource) (*plan, error) {
	if err := db.migrate(ctx, spec.Migrations); err != nil {
		return nil, err
	}
	conn, err := db.conn(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	compile := func(text string) error {
		return conn.Raw(func(raw any) error {
			_, err := raw.(interface {
				ColumnInfo(string) ([]sqlite.ColumnInfo, error)
			}).ColumnInfo(text)
			return err
		})
	}

	p := &plan{tools: map[string]preparedTool{}, problems: map[string]string{}}
	for _, tool := range spec.Tools {
		if prepared, err := prepareTool(tool, compile); err != nil {
			p.problems[tool.Name] = err.Error()
		} else {
			p.tools[tool.Name] = prepared
		}
	}
	return p, nil
}

func prepareTool(tool v1alpha1.SQLTool, compile func(string) error) (preparedTool, error) {
	parsed, err := parseStatement(tool.Statement)
	prepared := preparedTool{statement: parsed, readOnly: tool.ReadOnly}
	if err != nil {
		return prepared, err
	}
	if !dataStatement.MatchString(parsed.sql) {
		return prepared, errors.New("it must be a SELECT, INSERT, UPDATE or DELETE; changes to the schema belong in migrations")
	}
	if err := errors.Join(checkArguments(tool, parsed), compile(parsed.sql)); err != nil {
		return prepared, err
	}

	// The driver interrupts only the step to the first row. A write does all its
	// work in that step, and this makes a query do the same.
	bounded := fmt.Sprintf("WITH grantway_rows AS MATERIALIZED (SELECT * FROM (%s) LIMIT %d) SELECT * FROM grantway_rows", parsed.sql, MaxRows+1)
	if prepared.isQuery = compile(bounded) == nil; prepared.isQuery {
		prepared.sql = bounded
	} else if tool.ReadOnly {
		return prepared, errors.New("it writes, but the tool is readOnly")
	}
	return prepared, nil
}

// checkArguments catches a misspelt parameter, which would silently be NULL.
func checkArguments(tool v1alpha1.SQLTool, parsed statement) error {
	if tool.InputSchema == nil {
		return nil
	}
	definition, err := tooldef.Parse(tooldef.Declare(tool.Name, "", tool.InputSchema.Raw, false))
	if err != nil {
		return nil //nolint:nilerr // The compiler reports a bad schema, at its own field.
	}
	if i := slices.IndexFunc(parsed.parameters, func(name string) bool { return name[0] == ':' && !definition.Declares(name[1:]) }); i >= 0 {
		return fmt.Errorf("%s is not among the properties of inputSchema", parsed.parameters[i])
	}
	return nil
}
