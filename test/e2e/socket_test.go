package e2e

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// socketMain is a program for pods, "socket VERB ADDRESS…", so that tests need none of the machine's.
func socketMain() {
	verb := os.Args[1]
	addresses := os.Args[2:]
	switch verb {
	case "dial":
		_, err := net.Dial("tcp", addresses[0])
		exitOn(err)
	case "serve":
		serve(addresses[0], addresses[1])
	case "echo":
		echo(addresses[0])
	case "bounce":
		exitOn(bounce(addresses[0], addresses[1]))
	case "sample":
		for _, address := range addresses {
			exitOn(sample(address))
		}
	case "knock":
		for _, address := range addresses {
			knock(address)
		}
	case "download":
		fmt.Println("the download ended with:", download(addresses[0]))
	case "text":
		records, err := net.LookupTXT(addresses[0])
		exitOn(err)
		fmt.Println(records)
	case "ask":
		for _, address := range addresses {
			exitOn(eventually(context.Background(), func() error { return ask(address) }))
		}
	}
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// serve answers with the hostname over HTTP, and that it is healthy over gRPC.
func serve(httpAddress, grpcAddress string) {
	listener, err := net.Listen("tcp", grpcAddress)
	exitOn(err)
	server := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { exitOn(server.Serve(listener)) }()
	name, _ := os.Hostname()
	sayName := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, name) }
	exitOn(http.ListenAndServe(httpAddress, http.HandlerFunc(sayName)))
}

func ask(address string) error {
	reply, err := http.Get("http://" + address)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	name, err := io.ReadAll(reply.Body)
	fmt.Printf("%s is %s\n", address, name)
	return err
}
