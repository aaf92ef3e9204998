// Flattens the WGS 84 ellipsoid around one place.

const EQUATOR_M = 6378137;
const ECCENTRICITY_2 = 0.00669437999014;

export const radians = (degrees) => (degrees * Math.PI) / 180;

// Returns a function from a latitude and longitude to metres [east, north] of the origin.
export function flatAround(originLat, originLon) {
  const [sin, cos] = [Math.sin(radians(originLat)), Math.cos(radians(originLat))];

  function flat(lat, lon) {
    const [up, turn] = [radians(lat), radians(lon - originLon)];
    const radius = EQUATOR_M / Math.sqrt(1 - ECCENTRICITY_2 * Math.sin(up) ** 2);
    const [fromAxis, alongAxis] = [radius * Math.cos(up), radius * (1 - ECCENTRICITY_2) * Math.sin(up)];
    return [fromAxis * Math.sin(turn), cos * alongAxis - sin * fromAxis * Math.cos(turn)];
  }

  const [, originNorth] = flat(originLat, originLon);
  return (lat, lon) => {
    const [east, north] = flat(lat, lon);
    return [east, north - originNorth];
  };
}
