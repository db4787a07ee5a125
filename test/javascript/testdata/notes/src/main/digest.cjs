const addon = require("../../native/digest.node");

exports.digest = function (text) {
  return { algorithm: "sha256", value: addon.sha256(text) };
};
