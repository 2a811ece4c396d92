"""Every private name of Ray that the search relies on. A new release of Ray may move any."""
