import { testSeededLives } from "./seeded-lives";

testSeededLives("even");
