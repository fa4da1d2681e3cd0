package zpath

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

const defaultPort = "2181"

var hostName = regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]*$`)

// ParseConnect reads "host1:2181,host2/chroot". It returns each server once, as
// host:port, and the chroot, which is empty for the root.
func ParseConnect(connect string) (servers []string, chroot string, err error) {
	// Neither message quotes the string: a URL may carry a password.
	if strings.Contains(connect, "://") {
		return nil, "", invalidConnect("it is a URL; write host:port,host:port/chroot")
	}
	list, root, rooted := strings.Cut(strings.Trim(connect, ", \t\r\n"), "/")
	if strings.Contains(list, "@") {
		return nil, "", invalidConnect("it cannot carry credentials")
	}
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			continue
		}
		server, err := parseServer(entry)
		if err != nil {
			return nil, "", err
		}
		if !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
	}
	if len(servers) == 0 {
		return nil, "", invalidConnect("it names no server")
	}
	if strings.Contains(root, ",") {
		return nil, "", invalidConnect("the chroot goes once, after the last server")
	}
	if slip := slipIn(root); slip != "" {
		return nil, "", invalidConnect("the chroot has " + slip + ", which looks like a slip; separate servers with commas, " +
			"and put the chroot once, after the last")
	}
	if rooted {
		chroot, err = CleanPrefix("/" + root)
		if err != nil {
			return nil, "", fmt.Errorf("%w: %w", invalidConnect("chroot"), err)
		}
	}
	return servers, strings.TrimSuffix(chroot, "/"), nil
}

var (
	oddCharacter = regexp.MustCompile(`[^\pL\pM\pN_.~@+=:%/-]`)
	escape       = regexp.MustCompile(`%[0-9A-F]{2}`)
	endsInPort   = regexp.MustCompile(`:[0-9]*$`)
)

// slipIn names what a chroot has that belongs to something else: another separator, a server, a query,
// a comment or a variable. ZooKeeper would take it, as a second place for locks that looks like the first.
func slipIn(root string) string {
	if odd := oddCharacter.FindString(root); odd != "" {
		return fmt.Sprintf("the character %+q", odd)
	}
	if strings.Contains(escape.ReplaceAllString(root, ""), "%") {
		return `the character "%"`
	}
	for segment := range strings.SplitSeq(root, "/") {
		if endsInPort.MatchString(segment) {
			return "a port"
		} else if _, err := netip.ParseAddr(segment); err == nil {
			return "an address"
		}
	}
	return ""
}

func parseServer(entry string) (string, error) {
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		if isUnbracketedIPv6WithPort(entry) {
			return "", invalidConnect(fmt.Sprintf("%q may be an IPv6 address with a port; put the address in brackets, as in [::1]:2181", entry))
		}
		host, port = strings.TrimSuffix(strings.TrimPrefix(entry, "["), "]"), defaultPort
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return "", invalidConnect(fmt.Sprintf("the port of %q is not a number from 1 to 65535", entry))
	}
	if addr, err := netip.ParseAddr(host); err != nil || addr.Zone() != "" && !hostName.MatchString(strings.ToLower(addr.Zone())) {
		host = strings.ToLower(host)
		if !hostName.MatchString(host) {
			return "", invalidConnect(fmt.Sprintf("%q is not host or host:port; separate servers with commas", entry))
		}
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}

// isUnbracketedIPv6WithPort reports whether entry reads as an address, a colon and a port, such as "::1:2181".
func isUnbracketedIPv6WithPort(entry string) bool {
	_, err := netip.ParseAddr(endsInPort.ReplaceAllString(entry, ""))
	return err == nil && endsInPort.MatchString(entry)
}

func invalidConnect(fault string) error {
	return fmt.Errorf("%w: connect string: %s", errs.ErrInvalidArgument, fault)
}
