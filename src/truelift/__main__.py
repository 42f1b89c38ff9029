from truelift.cli.main import main

raise SystemExit(main())
