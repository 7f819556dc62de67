// Maximum intensity projection of the single density channel, or of the single overlay within the tissue.

void main() {
  start_march();
  const int channel_index = CHANNEL_COUNT - 1;
  float search_length = frame.march.y;
  float max_value = -1.0;
  float depth = 0.0;
  float t = near;
  while (t < far) {
    t = skip_empty_space(t);
    float limit = min(t + 2.0 * search_length, far);
    for (; t < limit; t += step_length) {
      float value = textureLod(volumes[0], get_texture_coordinates(0, t), 0.0).w;
      if (OVERLAY_COUNT > 0) {
        vec4 texel = fetch_overlay(channel_index, get_texture_coordinates(channel_index, t));
        value = value > TISSUE_EDGE && texel.y * sample_simulated_mask(channel_index, t) > 0.5
                    ? decode_overlay_value(texel)
                    : -1.0;
      }
      if (value > max_value) depth = t;
      max_value = max(max_value, value);
    }
  }
  float opacity = max_value < 0.0 ? 0.0 : 1.0 - exp(-lookup_table(2 * channel_index + 1, max_value).x);
  store_pixel(opacity * vec4(lookup_colour(channel_index, max(max_value, 0.0)), 1.0), depth, opacity);
}
