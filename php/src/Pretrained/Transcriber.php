<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use Generator;
use SplFileInfo;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Speech\Recognizer;
use Talario\Internal\Pretrained\Text\Vocabulary;
use Talario\Internal\Support\MediaFile;

/**
 * Writes down what is said in a recording of any length, with Whisper.
 * A recording is a path, an `SplFileInfo`, or the contents of a WAV, FLAC, MP3 or Ogg Vorbis file.
 */
final class Transcriber
{
    private readonly Recognizer $recognizer;
    private readonly Vocabulary $vocabulary;

    private function __construct(Repository $repository)
    {
        $this->recognizer = new Recognizer($repository);
        $this->vocabulary = new Vocabulary($repository, decodesOnly: true);
    }

    /** @param ?string $revision a branch, a tag or a commit on the hub */
    public static function load(string $repoOrFolder, ?string $revision = null): self
    {
        return Repository::load($repoOrFolder, $revision, static fn(Repository $files): self => new self($files));
    }

    /**
     * The text, which is empty if nobody speaks.
     *
     * @param ?string $language a code such as 'de', or a name in English; by default, it is detected
     * @param ?string $task 'transcribe', or 'translate' for a text in English
     * @param ?int $numBeams above 1, beam search; by default, the repository's setting
     */
    public function transcribe(
        string|SplFileInfo $audio,
        ?string $language = null,
        ?string $task = null,
        ?int $numBeams = null,
    ): string {
        $all = [];
        foreach ($this->recognizer->segments(self::file($audio), $language, $task, $numBeams, false) as [, , $ids]) {
            array_push($all, ...$ids);
        }
        return $this->text($all);
    }

    /**
     * The text in phrases, each with its start and end in seconds.
     *
     * @return list<array{start: float, end: float, text: string}>
     */
    public function segments(
        string|SplFileInfo $audio,
        ?string $language = null,
        ?string $task = null,
        ?int $numBeams = null,
    ): array {
        return [...$this->stream($audio, $language, $task, $numBeams)];
    }

    /**
     * The same segments, as soon as each is known. Afterwards, the generator's `getReturn()` has their whole text.
     *
     * @return Generator<int, array{start: float, end: float, text: string}, mixed, string>
     */
    public function stream(
        string|SplFileInfo $audio,
        ?string $language = null,
        ?string $task = null,
        ?int $numBeams = null,
    ): Generator {
        return $this->decoded($this->recognizer->segments(self::file($audio), $language, $task, $numBeams, true));
    }

    /** The code of the language that is spoken first, such as 'de'; or null if nobody speaks. */
    public function detectLanguage(string|SplFileInfo $audio): ?string
    {
        return $this->recognizer->language(self::file($audio));
    }

    /**
     * @param iterable<array{float, float, list<int>}> $segments
     * @return Generator<int, array{start: float, end: float, text: string}, mixed, string>
     */
    private function decoded(iterable $segments): Generator
    {
        $all = [];
        foreach ($segments as [$start, $end, $ids]) {
            array_push($all, ...$ids);
            $text = $this->text($ids);
            if ($text !== '') {
                yield ['start' => $start, 'end' => $end, 'text' => $text];
            }
        }
        return $this->text($all);
    }

    /** @param list<int> $ids */
    private function text(array $ids): string
    {
        return trim($this->vocabulary->decode($ids, skipSpecialTokens: true));
    }

    private static function file(string|SplFileInfo $audio): MediaFile
    {
        return new MediaFile($audio, 'the recording');
    }
}
