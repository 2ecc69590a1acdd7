package main

const inFit = "internal/schedule/fit/"

// ofDevices are the rules by which no device is promised twice.
var ofDevices = []defence{
	{name: "the devices of a seat", removal: []edit{
		{file: inFit + "devices.go", old: "e.ledger.Hold(grants) promised[o] = grants", new: "_ = grants"},
	}, scenario: "trap 5: a device that many nodes reach is promised once"},
}
