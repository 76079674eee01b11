package testcluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// A Server is a child process that runs until it is stopped. On Linux it dies with this process.
type Server struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// StartServer starts the command that build returns, and waits until ready returns nil. It stops
// when t ends. If it exits because its port was taken, build is called again to choose another.
func StartServer(t T, build func() *exec.Cmd, ready func() error) *Server {
	t.Helper()
	const attempts = 5
	for attempt := 1; ; attempt++ {
		s := spawn(t, build())
		Eventually(t, func() error {
			if err := ready(); err != nil && s.running() {
				return fmt.Errorf("%s is not ready: %w\n%s", s.cmd.Path, err, s.logTail())
			}
			return nil
		})
		if s.running() {
			return s
		}
		if attempt == attempts || !strings.Contains(strings.ToLower(s.logTail()), "address already in use") {
			t.Fatalf("%s: %s\n%s", s.cmd.Path, s.cmd.ProcessState, s.logTail())
		}
	}
}

func spawn(t T, cmd *exec.Cmd) *Server {
	t.Helper()
	s := &Server{cmd: cmd, log: filepath.Join(tempDir(t), filepath.Base(cmd.Path)+".log"), exited: make(chan struct{})}
	log, err := os.Create(s.log)
	must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, dieWithParent()
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that forked, so that thread must outlive the child.
		runtime.LockOSThread()
		defer close(s.exited)
		started <- cmd.Start()
		_ = cmd.Wait() // ProcessState tells how it ended.
	}()
	must(t, <-started)
	t.Cleanup(s.Stop)
	return s
}

// Stop kills the server and waits for it. It may be called twice.
func (s *Server) Stop() {
	_ = s.cmd.Process.Kill() // It may have exited already.
	<-s.exited
}

func (s *Server) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return true
	}
}

func (s *Server) logTail() string {
	const size = 4000
	log, err := os.ReadFile(s.log)
	if err != nil {
		return err.Error()
	}
	return string(log[max(0, len(log)-size):])
}

// FreePort returns a loopback port that was free a moment ago.
func FreePort(t T) int {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// toolCommand is not tied to t's context, since the shared cluster outlives the test that started it.
func toolCommand(t T, name string, args ...string) *exec.Cmd {
	t.Helper()
	return exec.CommandContext(context.Background(), Tool(t, name), args...)
}

func httpGet(ctx context.Context, client *http.Client, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience/8)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

func answers(t T, client *http.Client, url string) error {
	_, err := httpGet(t.Context(), client, url)
	return err
}
