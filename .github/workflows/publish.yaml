# Publishes the add-on's image for a release, and writes this repository's addresses where Home Assistant looks for them.
# The repository's variable REGISTRY must be the host of GitHub's container registry.
name: Publish
on:
  release:
    types: [published]
env:
  REGISTRY: ${{ vars.REGISTRY }}
jobs:
  image:
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: aarch64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Build, try and push
        env:
          ARCH: ${{ matrix.arch }}
          FIT: import roomprint; roomprint.fit(roomprint.simulation.Building(4, 8).survey())
        run: |
          version=$(yq .version config.yaml)
          image="${REGISTRY:?}/${GITHUB_REPOSITORY,,}-$ARCH:$version"
          docker build --build-arg "BUILD_VERSION=$version" --build-arg "BUILD_ARCH=$ARCH" --tag "$image" .
          docker run --rm "$image" python -c "$FIT"
          docker push "$image"
  addresses:
    needs: image
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.repository.default_branch }}
      - run: python3 deploy/addresses.py "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$REGISTRY"
      - name: Commit
        run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR_ID+$GITHUB_ACTOR@users.noreply.github.com"
          git diff --quiet || git commit --all --message "Name the published image and the repository"
          git push
      - uses: home-assistant/actions/hassfest@master
      - uses: hacs/action@main
        with:
          category: integration
