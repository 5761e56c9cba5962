# A night in GitHub Actions. Copy this file to .github/workflows/night.yml.
#
# Set the repository variable NIGHTLOOP_SOURCE to a git+https:// address or a wheel's URL, and add
# the secrets that your study names. In the morning: git fetch && nightloop log --name ci-12
#
# Each night is a new run with its own budget. With a fixed --name, a night goes on from the pushed
# branch, and the limits count all nights together.
name: Night

on:
  schedule:
    - cron: "7 22 * * 1-5"
  workflow_dispatch:

permissions:
  contents: write # to push the notebook

concurrency: night

jobs:
  night:
    runs-on: ubuntu-latest
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false # the coder's edits run in this job
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install
        env:
          SOURCE: ${{ vars.NIGHTLOOP_SOURCE }}
        run: |
          pip install "$SOURCE"
          playwright install --with-deps chromium
      - name: Run
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GAME_PASSWORD: ${{ secrets.GAME_PASSWORD }}
        # Status 1 says only that a limit came before the goal.
        run: nightloop run --name "ci-$GITHUB_RUN_NUMBER" --hours 5 || [ $? = 1 ]
      - name: Push the notebook
        if: always()
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git push origin "nightloop/ci-$GITHUB_RUN_NUMBER"
      - name: Report
        if: always()
        run: nightloop report --name "ci-$GITHUB_RUN_NUMBER" --out report.html
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: report
          path: report.html
