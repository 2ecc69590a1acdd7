// Package podlog carries the output of containers, line by line.
package podlog

import (
	"bufio"
	"encoding/gob"
	"io"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// MaxLineLength is where a line is broken, so that a pod cannot exhaust memory.
const MaxLineLength = 1 << 20

// Source is the container that wrote a line.
type Source struct {
	Namespace, Pod string
	UID            types.UID
	Container      string
	// Alone is set if the pod has no other container.
	Alone bool
}

// Line is one line of output, without its line break.
type Line struct {
	Source
	Text string
}

// ending is what ended a line.
type ending int

const (
	lineBreak ending = iota
	// tooLong means that the next line goes on with this one.
	tooLong
	// cutOff means that the input ended.
	cutOff
)

// Split delivers the lines of r until it ends, also a last one without a line break.
func Split(r io.Reader, source Source, deliver func(Line)) error {
	return scan(r, func(text string, _ ending) { deliver(Line{Source: source, Text: text}) })
}

func scan(r io.Reader, visit func(text string, end ending)) error {
	var end ending
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, MaxLineLength+1)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		switch {
		case advance > 0 && data[advance-1] == '\n':
			end = lineBreak
		case len(data) > MaxLineLength:
			end = tooLong
			return MaxLineLength, data[:MaxLineLength], nil
		default:
			end = cutOff
		}
		return advance, line, err
	})
	for scanner.Scan() {
		visit(scanner.Text(), end)
	}
	return scanner.Err()
}

// Encoder returns a function that writes lines to w for Decode. It is safe for concurrent use.
func Encoder(w io.Writer) func(Line) {
	var mu sync.Mutex
	encoder := gob.NewEncoder(w)
	return func(line Line) {
		mu.Lock()
		defer mu.Unlock()
		// The write fails only if the reader is gone, and then no one is left to tell.
		_ = encoder.Encode(line)
	}
}

// Decode delivers what an Encoder wrote, until r ends.
func Decode(r io.Reader, deliver func(Line)) {
	decoder := gob.NewDecoder(r)
	for {
		var line Line
		if decoder.Decode(&line) != nil {
			return
		}
		deliver(line)
	}
}

// SourceOf names a container of a pod.
func SourceOf(pod *corev1.Pod, container string) Source {
	alone := len(pod.Spec.Containers)+len(pod.Spec.InitContainers) == 1
	return Source{Namespace: pod.Namespace, Pod: pod.Name, UID: pod.UID, Container: container, Alone: alone}
}
