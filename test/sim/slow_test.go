//go:build slow

package sim

const defaultSeeds = coveringSeeds
