package testserver

import (
	"fmt"
	"net"
	"runtime"
	"syscall"
)

// reservePort finds a free loopback port. On Linux it stays bound, but not
// listening, until release: a server can take it by number, and the kernel
// gives it to nobody else in the seconds that the server needs to start.
func reservePort() (port int, release func(), err error) {
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return 0, nil, fmt.Errorf("find a free port: %w", err)
	}
	release = func() { _ = syscall.Close(fd) }
	if port, err = bindAnyPort(fd); err != nil {
		release()
		return 0, nil, fmt.Errorf("find a free port: %w", err)
	}
	if runtime.GOOS != "linux" {
		release()
		release = func() {}
	}
	return port, release, nil
}

func bindAnyPort(fd int) (int, error) {
	if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return 0, err
	}
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte(net.ParseIP(loopback).To4())}); err != nil {
		return 0, err
	}
	bound, err := syscall.Getsockname(fd)
	if err != nil {
		return 0, err
	}
	return bound.(*syscall.SockaddrInet4).Port, nil
}
