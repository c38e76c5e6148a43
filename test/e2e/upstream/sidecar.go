package main

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxBallast keeps a volume that is not the test's small one from being filled.
const maxBallast = 128 << 20

// addSidecarTools lets a test fill the volume of the gateway beside it, and have the kubelet restart that gateway.
func addSidecarTools(server *mcp.Server, volume string) {
	mcp.AddTool(server, &mcp.Tool{Name: "fill", Description: "Fills the volume but for a number of bytes."},
		func(_ context.Context, _ *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, struct{}, error) {
			free, _ := strconv.Atoi(args.Text)
			return nil, struct{}{}, fill(filepath.Join(volume, "ballast"), int64(free))
		})

	var failProbe atomic.Bool
	mcp.AddTool(server, &mcp.Tool{Name: "restart", Description: "Fails the next probe of /alive."},
		func(context.Context, *mcp.CallToolRequest, arguments) (*mcp.CallToolResult, struct{}, error) {
			failProbe.Store(true)
			return nil, struct{}{}, nil
		})
	http.HandleFunc("GET /alive", func(w http.ResponseWriter, _ *http.Request) {
		if failProbe.Swap(false) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
}

func fill(path string, free int64) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(make([]byte, maxBallast)); !errors.Is(err, syscall.ENOSPC) {
		return errors.Join(errors.New("the volume did not fill"), err)
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return file.Truncate(max(0, info.Size()-free))
}
