import { testSeededLives } from "./seeded-lives";

testSeededLives("odd");
