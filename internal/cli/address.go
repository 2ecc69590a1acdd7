package cli

import (
	"cmp"
	"errors"
	"net"
	"strconv"
	"strings"
)

// listenAddress is a flag for where a server listens. That is loopback unless the user names a host.
type listenAddress string

func (a *listenAddress) String() string { return string(*a) }

func (*listenAddress) Type() string { return "[HOST:]PORT" }

func (a *listenAddress) Set(text string) error {
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return errors.New("it must be PORT or HOST:PORT")
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return errors.New("the port must be a number from 1 to 65535")
	}
	*a = listenAddress(net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	return nil
}
