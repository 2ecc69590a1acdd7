package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"time"
)

// echo sends back what it gets, over TCP and UDP.
func echo(address string) {
	datagrams, err := net.ListenPacket("udp", address)
	exitOn(err)
	streams, err := net.Listen("tcp", address)
	exitOn(err)
	go func() {
		data := make([]byte, 1<<16)
		for {
			size, from, err := datagrams.ReadFrom(data)
			exitOn(err)
			_, _ = datagrams.WriteTo(data[:size], from)
		}
	}()
	for {
		conn, err := streams.Accept()
		exitOn(err)
		go func() {
			_, _ = io.Copy(conn, conn)
			_ = conn.Close()
		}()
	}
}

func knock(address string) {
	if _, err := net.Dial("tcp", address); err != nil {
		fmt.Println("closed:", address)
		return
	}
	fmt.Println("open:", address)
}

// bounce sends an echo server more than fits in a packet, or over TCP in any buffer, and compares what comes back.
func bounce(network, address string) (err error) {
	conn, err := net.Dial(network, address)
	if err != nil {
		return err
	}
	_ = conn.SetDeadline(time.Now().Add(patience))
	sent := make([]byte, map[string]int{"tcp": 16 << 20, "udp": 4000}[network])
	_, _ = rand.Read(sent)
	got := make([]byte, len(sent))
	if stream, is := conn.(*net.TCPConn); is {
		go func() {
			_, _ = stream.Write(sent)
			_ = stream.CloseWrite()
		}()
		got, err = io.ReadAll(stream)
	} else {
		_, _ = conn.Write(sent)
		_, err = conn.Read(got)
	}
	if err == nil && !bytes.Equal(got, sent) {
		return fmt.Errorf("%d bytes came back, and they differ from the %d sent", len(got), len(sent))
	}
	return err
}

// download sends a byte, and reads until the connection ends.
func download(address string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	_, _ = conn.Write([]byte{0})
	_, err = io.Copy(io.Discard, conn)
	return err
}

// sample prints who answers at an address, over so many connections that none of a few servers is left out.
func sample(address string) error {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	names := map[string]bool{}
	for range 64 {
		reply, err := client.Get("http://" + address)
		if err != nil {
			return err
		}
		name, _ := io.ReadAll(reply.Body)
		_ = reply.Body.Close()
		names[string(name)] = true
	}
	fmt.Println(address, "is", slices.Sorted(maps.Keys(names)))
	return nil
}
