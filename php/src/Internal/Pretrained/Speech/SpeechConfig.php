<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Speech;

use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;

/**
 * The keys of generation_config.json that only Whisper has, and the prompt that they make.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each setting is a branch or two.
 */
final class SpeechConfig
{
    /** These are for the times of words, and for prompts of earlier text. */
    private const HARMLESS = ['alignment_heads', 'prev_sot_token_id', 'prompt_condition_type'];

    /** Settings that are supported only at these values. */
    private const NEUTRAL = [
        'compression_ratio_threshold' => null,
        'condition_on_prev_tokens' => false,
        'logprob_threshold' => null,
        'no_speech_threshold' => null,
    ];

    public readonly int $startId;

    /** All tokens after it are times. */
    public readonly int $noTimestampsId;

    /** The latest time at which a window's first segment may start, in steps of the encoder. */
    public readonly ?int $maxFirstTime;

    /** Whether even a short recording's text is written with timestamps. */
    public readonly bool $prefersTimestamps;

    /** @var array<string, int> The tokens by code. An English-only model has none. */
    public readonly array $languages;

    /** @var array<array-key, int> */
    private readonly array $tasks;

    private readonly ?string $language;
    private readonly ?string $task;

    /** @var list<?int> An older way to give the prompt after its first token. Null stands for the detected language. */
    private readonly array $forced;

    public function __construct(Repository $repository)
    {
        $config = $repository->config('generation_config.json');
        $this->startId = $config->size('decoder_start_token_id', least: 0);
        $this->noTimestampsId = $config->size('no_timestamps_token_id');
        $this->maxFirstTime = $config->has('max_initial_timestamp_index')
            ? $config->size('max_initial_timestamp_index', least: 0)
            : null;
        $this->prefersTimestamps = $config->flag('return_timestamps');
        [$ids, $this->tasks] = [$config->each('lang_to_id', 0), $config->each('task_to_id', 0)];
        $codes = array_map(static fn(int|string $name): string => trim((string) $name, '<|>'), array_keys($ids));
        $this->languages = $config->flag('is_multilingual', true) ? array_combine($codes, $ids) : [];
        $this->language = $config->has('language') ? $config->string('language') : null;
        $this->task = $config->has('task') ? $config->string('task') : null;
        $this->forced = self::forced($config->has('forced_decoder_ids') ? $config : $repository->config());
        $config->expect(self::NEUTRAL);
        array_map($config->raw(...), self::HARMLESS);
    }

    /**
     * The tokens that a window's text follows, up to the one that turns timestamps off.
     *
     * @return list<?int> with null in place of a language that must be detected
     */
    public function prompt(?string $language, ?string $task): array
    {
        [$language, $task] = [$language ?? $this->language, $task ?? $this->task];
        Check::oneOf('transcribe', 'task', $task ?? 'transcribe', ['transcribe', 'translate']);
        if ($this->languages === []) {
            return (
                Languages::code($language ?? 'en') === 'en'
                    ? [$this->startId]
                    : throw new ArgumentException('transcribe: this model knows only English')
            );
        }
        if ($language === null && $task === null) {
            $forced = array_filter($this->forced, fn(?int $id): bool => $id !== $this->noTimestampsId);
            return [$this->startId, ...($forced === [] ? [null] : $forced)];
        }
        $task ??= 'transcribe';
        return [
            $this->startId,
            $language === null ? null : $this->languageId($language),
            $this->tasks[$task] ?? throw new ArgumentException("transcribe: this model has no task '{$task}'"),
        ];
    }

    private function languageId(string $language): int
    {
        return (
            $this->languages[Languages::code($language)] ?? throw new ArgumentException(
                'transcribe: the model has no language ' . Show::value($language) . '; it has '
                    . implode(', ', array_keys($this->languages)),
            )
        );
    }

    /** @return list<?int> */
    private static function forced(Config $config): array
    {
        $ids = [];
        foreach ($config->part('forced_decoder_ids')->parts() as $at => $pair) {
            if ($pair->size('0') !== ($at + 1)) {
                throw $config->unsupported('forced_decoder_ids', 'its positions must count from 1');
            }
            $ids[] = $at === 0 && !$pair->has('1') ? null : $pair->size('1', least: 0);
        }
        return $ids;
    }
}
