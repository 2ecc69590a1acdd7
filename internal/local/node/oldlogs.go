package node

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
)

// restore takes in the output that an earlier start of the cluster has kept, and removes that of pods which have gone.
func (s *logStore) restore(ctx context.Context, client kubernetes.Interface) error {
	if s == nil {
		return nil
	}
	// A cluster that has run no pod has no such folder.
	folders, _ := os.ReadDir(s.dir)
	if len(folders) == 0 {
		return nil
	}
	pods, err := client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	existing := sets.New[types.UID]()
	for _, pod := range pods.Items {
		existing.Insert(pod.UID)
	}
	for _, folder := range folders {
		if pod := types.UID(folder.Name()); existing.Has(pod) {
			err = errors.Join(err, s.restorePod(pod))
		} else {
			s.forget(pod)
		}
	}
	return err
}

func (s *logStore) restorePod(pod types.UID) error {
	dir := filepath.Join(s.dir, string(pod))
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		files = append(files, info)
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	runs := map[string][]*logRun{}
	for _, file := range files {
		run, err := endedRun(filepath.Join(dir, file.Name()))
		if err != nil {
			return err
		}
		container := file.Name()[:max(strings.LastIndex(file.Name(), "-"), 0)]
		runs[container] = append(runs[container], run)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs[pod] = runs
	return nil
}

func endedRun(path string) (*logRun, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var lines lineCount
	size, err := io.Copy(&lines, file)
	return &logRun{file: file, size: size, lines: int64(lines), ended: true}, errors.Join(err, file.Close())
}

type lineCount int64

func (n *lineCount) Write(data []byte) (int, error) {
	*n += lineCount(bytes.Count(data, []byte("\n")))
	return len(data), nil
}
