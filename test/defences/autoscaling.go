package main

// ofAutoscaling are the rules that keep a gang from buying nodes in vain.
var ofAutoscaling = []defence{
	{name: "the room of earlier requests for nodes", removal: []edit{
		{file: inPolicy + "ask_room.go", old: "q.asked.Add(e.asked.total, sign)", new: ""},
	}, scenario: "volcano#4710: a gang that a ceiling holds buys nothing, counting those ahead that have asked"},
}
