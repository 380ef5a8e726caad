"""The load harness: plan rooms and drags, play them against a server, and judge what came back."""
