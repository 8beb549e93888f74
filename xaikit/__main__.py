from xaikit.cli import main

raise SystemExit(main())
