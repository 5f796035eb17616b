package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const (
	// startTimeout is generous, for a busy CI runner.
	startTimeout = 3 * time.Minute
	// startPoll is short beside the start of any of the servers.
	startPoll = 50 * time.Millisecond
	// logTail, in bytes, is the last dozen lines or more.
	logTail = 4000
)

// A server is a running process that writes to a log file.
type server struct {
	name, log string
	cmd       *exec.Cmd
	exited    chan struct{}
}

// startServer keeps the log in the command's directory.
func startServer(cmd *exec.Cmd) (*server, error) {
	s := &server{name: filepath.Base(cmd.Path), cmd: cmd, exited: make(chan struct{})}
	log, err := os.CreateTemp(cmd.Dir, s.name+"-*.log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	s.log, cmd.Stdout, cmd.Stderr = log.Name(), log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // It only ever ends by being killed, or with its reason in the log.
		close(s.exited)
	}()
	return s, nil
}

// stop does nothing for nil, a server that never started.
func (s *server) stop() {
	if s == nil {
		return
	}
	_ = s.cmd.Process.Kill() // It may have ended already.
	<-s.exited
}

// await calls ready until that succeeds. It fails if any of the servers exits, and blames a timeout on the last.
func await(ready func(context.Context) error, servers ...*server) error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return servers[len(servers)-1].failure(err)
		}
		for _, s := range servers {
			select {
			case <-s.exited:
				return s.failure(errors.New("it exited"))
			case <-time.After(startPoll):
			}
		}
	}
}

func (s *server) failure(err error) error {
	log, readErr := os.ReadFile(s.log)
	return fmt.Errorf("%s: %w\n%s", s.name, errors.Join(err, readErr), log[max(0, len(log)-logTail):])
}

// freePorts is for the servers that cannot choose their own ports, or do not log them.
func freePorts(n int) ([]string, error) {
	var ports []string
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = l.Close() }() // held until all are chosen, so that they differ
		ports = append(ports, fmt.Sprint(l.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

// get returns the body of an answer with the status 200.
func get(url string) ([]byte, error) {
	resp, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, resp.Status)
	}
	return io.ReadAll(resp.Body)
}
