for (const player of document.querySelectorAll(".player")) {
  const [button, slider, stepLabel] = player.querySelector("figcaption").children;
  const frameSteps = player.dataset.frameSteps.split(" ").map(Number);
  const paths = [...player.querySelectorAll("g")].map(group => ({
    pointCounts: group.dataset.pointCounts.split(" ").map(Number),
    points: group.children[0].getAttribute("points").split(" "),
    elements: group.children,
  }));
  let timer = null;

  const drawFrame = () => {
    stepLabel.textContent = `step ${frameSteps[slider.value].toLocaleString("en")}`;
    for (const { pointCounts, points, elements: [line, marker] } of paths) {
      const visiblePoints = points.slice(0, pointCounts[slider.value]);
      const [x, y] = visiblePoints.at(-1).split(",");
      line.setAttribute("points", visiblePoints.join(" "));
      marker.setAttribute("cx", x);
      marker.setAttribute("cy", y);
    }
  };
  const pause = () => {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  };
  const play = () => {
    if (slider.value === slider.max) slider.value = 0;
    drawFrame();
    button.textContent = "Pause";
    timer = setInterval(() => {
      slider.stepUp();
      drawFrame();
      if (slider.value === slider.max) pause();
    }, Math.max(70, 3000 / frameSteps.length));
  };
  button.onclick = () => (timer ? pause() : play());
  slider.oninput = () => (pause(), drawFrame());
  drawFrame();
}
