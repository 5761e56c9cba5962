// Whether this frame asks its visitor to prove that they are a person. A badge that only says
// which service protects the page asks nothing.
() => {
  const widgets = [
    "iframe[src*='captcha' i]:not([src*='size=invisible'])",
    "iframe[src*='challenges.cloudflare.com'], iframe[src*='arkoselabs']",
    ":is(div, form, img, input, iframe):is([id*='captcha' i], [class*='captcha' i])",
    ".cf-turnstile, [class*='geetest'], img[alt*='captcha' i], input[name*='captcha' i]",
  ];
  const shows = (element) =>
    !element.closest(".grecaptcha-badge, [data-size=invisible]") &&
    !/protected by/i.test(element.innerText ?? "") &&
    element.checkVisibility({ visibilityProperty: true, opacityProperty: true }) &&
    element.offsetWidth * element.offsetHeight > 1000;
  const words =
    /(verify|prove|confirm)( that)? you('re| are) (a )?human|not a robot|are you a robot|(solve|complete|enter) (the|this) captcha/i;
  return (
    [...document.querySelectorAll(widgets.join(","))].some(shows) ||
    words.test(document.body?.innerText.slice(0, 5000) ?? "")
  );
}
