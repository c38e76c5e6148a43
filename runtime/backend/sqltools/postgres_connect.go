package sqltools

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	postgresConnections = 8
	postgresIdleTime    = 5 * time.Minute
	resetTimeout        = 5 * time.Second
)

// driverDefaults has a value for each setting that pgx would otherwise take from the gateway's environment or home folder.
var driverDefaults = map[string]string{
	"user": "none", "passfile": "", "connect_timeout": "10", "target_session_attrs": "any",
	"sslmode": "prefer", "sslnegotiation": "postgres", "sslsni": "1", "sslrootcert": "", "sslcertmode": "disable",
	"channel_binding": "prefer", "require_auth": "", "min_protocol_version": "3.0", "max_protocol_version": "3.0",
}

// openPostgres does not connect yet.
func openPostgres(server string, database *policy.Postgres, guard *egress.Guard) (*postgresEngine, error) {
	address := net.JoinHostPort(database.Host, cmp.Or(database.Port, "5432"))
	settings := url.Values{}
	for name, value := range driverDefaults {
		settings.Set(name, cmp.Or(database.Options.Get(name), value))
	}
	config, err := pgxpool.ParseConfig("postgres://" + address + "/?" + settings.Encode())
	if err != nil {
		return nil, errors.New("the database's URL has a port or an option whose value is not valid")
	}

	conn := config.ConnConfig
	conn.User, conn.Password, conn.Database = database.User, database.Password, database.Database
	conn.RuntimeParams = map[string]string{"application_name": "grantway", "client_encoding": "UTF8"}
	for name := range database.Options {
		if _, isDriverSetting := driverDefaults[name]; !isDriverSetting {
			conn.RuntimeParams[name] = database.Options.Get(name)
		}
	}
	// The guard resolves the name itself, since the Tenant may allow it by name. That goes for a cancel request too.
	conn.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	conn.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) { return guard.Dial(ctx, "tcp", address) }
	conn.MaxProtocolMessageBodyLen = 2 * backend.MaxResultBytes // bytea comes as hex
	conn.DefaultQueryExecMode = pgx.QueryExecModeExec           // a prepared statement would not survive the reset
	conn.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}

	config.MaxConns, config.MaxConnIdleTime = postgresConnections, postgresIdleTime
	config.PrepareConn = func(_ context.Context, conn *pgx.Conn) (stillAllowed bool, _ error) {
		peer := conn.PgConn().Conn().RemoteAddr().(*net.TCPAddr).AddrPort().Addr()
		return guard.Policy().Check(database.Host, peer) == nil, nil
	}
	config.AfterRelease = resetSession
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	return &postgresEngine{server: server, pool: pool}, err
}

// resetSession drops the settings, temporary tables and locks that one caller's statement could leave to the next.
func resetSession(conn *pgx.Conn) (reusable bool) {
	ctx, cancel := context.WithTimeout(context.Background(), resetTimeout)
	defer cancel()
	return conn.PgConn().Exec(ctx, "DISCARD ALL").Close() == nil
}

// serverFailures are the classes of SQLSTATE for which no statement is to blame: connection, resources, intervention, system, internal.
var serverFailures = []string{"08", "53", "57", "58", "XX"}

// postgresError words every failure itself, since the driver's and the server's name the host, the user and the database.
func postgresError(err error) error {
	answer, answered := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil, errors.Is(err, rawjson.ErrTooLong):
		return err
	case is[*pgproto3.ExceededMaxBodyLenErr](err):
		return rawjson.ErrTooLong
	case !answered:
		return fmt.Errorf("the database can't be reached: %s", networkCause(err))
	}
	switch class := fmt.Sprintf("%.2s", answer.Code); {
	case answer.SeverityUnlocalized == "ERROR" && !is[*pgconn.ConnectError](err) && !slices.Contains(serverFailures, class):
		return refusal(answer.Message) // its detail may quote another caller's row
	case class == "28":
		return errors.New("the database refused the URL's user or password, or a connection from here")
	case class == "3D":
		return errors.New("the database that the URL names does not exist")
	default:
		return fmt.Errorf("the database is not available: SQLSTATE %.5s", answer.Code)
	}
}

func networkCause(err error) string {
	operation, _ := errors.AsType[*net.OpError](err)
	system, _ := errors.AsType[*os.SyscallError](err)
	switch {
	case is[*net.DNSError](err):
		return "its host name does not resolve"
	case is[*tls.CertificateVerificationError](err):
		return "its certificate can't be verified"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.Canceled):
		return "it did not answer in time"
	case system != nil:
		return system.Err.Error()
	case operation != nil && operation.Op == "dial":
		return "the gateway may not dial its host; the cluster admin can list it in the Tenant's egress.allow"
	default:
		return "the connection ended, or the two sides don't agree on TLS"
	}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
