//! An ensemble as bytes. This is a stored format.
//!
//! Numbers are little-endian, and a list or a text starts with its length as a `u32`. A tree's nodes come level by
//! level, so they need no pointers to their children.

use talario_core::limits::Limits;
use talario_core::{Result, bail, ensure, error};
use talario_data::ColumnType;

use crate::{DatePart, Encoding, Ensemble, Feature, Input, Link, Node, Parts, Split, Test, Tree};

const FORMAT: u8 = 1;

const KINDS: [ColumnType; 6] =
    [ColumnType::Float, ColumnType::Int, ColumnType::Bool, ColumnType::Date, ColumnType::Text, ColumnType::Sparse];

impl Ensemble {
    /// Bytes that this and every later release reads with [`Ensemble::from_bytes`].
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let Parts { inputs, features, trees, base, link, is_classifier, sums_in_f32, gains } = &self.parts;
        let mut out = Writer { bytes: Vec::new(), limits: Limits::current() };
        let (link, slope) = match *link {
            Link::Identity => (0, 0.0),
            Link::Exp => (1, 0.0),
            Link::Logistic(slope) => (2, slope),
            Link::Softmax => (3, 0.0),
        };
        out.put(&[FORMAT, u8::from(*is_classifier), u8::from(*sums_in_f32), link])?;
        out.float(slope)?;
        out.list(base, |out, &base| out.float(base))?;
        out.list(gains, |out, &gain| out.float(gain))?;
        out.list(inputs, |out, input| {
            out.text(&input.name)?;
            out.put(&[KINDS.iter().position(|&kind| kind == input.kind).unwrap_or(0) as u8])?;
            out.count(input.width)
        })?;
        out.list(features, Writer::feature)?;
        out.list(trees, Writer::tree)?;
        Ok(out.bytes)
    }

    /// Reads what [`Ensemble::to_bytes`] wrote. Whatever the bytes are, the result is an error or a sound ensemble.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut input = Reader(bytes);
        let [format, is_classifier, sums_in_f32, link] = input.take()?;
        ensure!(format == FORMAT, Argument, "the trees are in format {format}, and this release reads {FORMAT}");
        let link = match (link, input.float()?) {
            (0, _) => Link::Identity,
            (1, _) => Link::Exp,
            (2, slope) => Link::Logistic(slope),
            (3, _) => Link::Softmax,
            _ => bail!(Argument, "the trees have an unknown link"),
        };
        let (base, gains) = (input.list(Reader::float)?, input.list(Reader::float)?);
        let inputs =
            input.list(|own| Ok(Input { name: own.text()?, kind: own.one_of(&KINDS)?, width: own.count()? }))?;
        let (features, trees) = (input.list(Reader::feature)?, input.list(Reader::tree)?);
        ensure!(input.0.is_empty(), Argument, "the trees are followed by {} more bytes", input.0.len());
        let (is_classifier, sums_in_f32) = (is_classifier != 0, sums_in_f32 != 0);
        Self::new(Parts { inputs, features, trees, base, link, is_classifier, sums_in_f32, gains })
    }
}

struct Writer {
    bytes: Vec<u8>,
    limits: Limits,
}

impl Writer {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.limits.reserve(&mut self.bytes, bytes.len()).map(|()| self.bytes.extend(bytes))
    }

    fn count(&mut self, count: usize) -> Result<()> {
        self.put(&u32::try_from(count).map_err(|_| error!(Shape, "{count} is too large to save"))?.to_le_bytes())
    }

    fn float(&mut self, number: f64) -> Result<()> {
        self.put(&number.to_le_bytes())
    }

    fn text(&mut self, text: &str) -> Result<()> {
        self.count(text.len()).and_then(|()| self.put(text.as_bytes()))
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T) -> Result<()>) -> Result<()> {
        self.count(items.len()).and_then(|()| items.iter().try_for_each(|item| write(self, item)))
    }

    fn feature(&mut self, feature: &Feature) -> Result<()> {
        self.count(feature.position)?;
        match &feature.encoding {
            Encoding::Number => self.put(&[0]),
            Encoding::NonZero => self.put(&[1]),
            Encoding::Truncated => self.put(&[2]),
            Encoding::DatePart(part) => self.put(&[3, *part as u8]),
            Encoding::Names(names) => self.put(&[4]).and_then(|()| self.list(&names.list, |out, name| out.text(name))),
            Encoding::Levels(levels) => {
                self.put(&[5])?;
                self.list(levels, |out, &(level, code)| out.float(level).and_then(|()| out.count(code as usize)))
            }
        }
    }

    fn tree(&mut self, tree: &Tree) -> Result<()> {
        [tree.outputs().start, tree.outputs().end, tree.node_count()]
            .into_iter()
            .try_for_each(|own| self.count(own))?;
        for (node, cover) in (0..tree.node_count()).map(|at| tree.node(at)) {
            self.put(&cover.to_le_bytes())?;
            match node {
                Node::Leaf(values) => self.leaf(&values)?,
                Node::Split(Split { feature, test, missing_left, .. }) => {
                    self.put(&[if matches!(test, Test::AtMost(_)) { 2 } else { 3 }, missing_left.into()])?;
                    self.count(feature)?;
                    match test {
                        Test::AtMost(threshold) => self.float(threshold)?,
                        Test::Among(members) => self.list(&members, |out, &member| out.count(member as usize))?,
                    }
                }
            }
        }
        Ok(())
    }

    /// A leaf of a forest mostly has rows of one class, so a leaf of several values lists only those that are not 0.
    fn leaf(&mut self, values: &[f64]) -> Result<()> {
        if let [value] = values {
            return self.put(&[0]).and_then(|()| self.float(*value));
        }
        let given = Vec::from_iter(values.iter().copied().enumerate().filter(|&(_, value)| value != 0.0));
        self.put(&[1])?;
        self.list(&given, |out, &(output, value)| out.count(output).and_then(|()| out.float(value)))
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (first, rest) = self.0.split_first_chunk().ok_or_else(|| error!(Argument, "the trees are cut short"))?;
        self.0 = rest;
        Ok(*first)
    }

    fn count(&mut self) -> Result<usize> {
        self.take().map(|bytes| u32::from_le_bytes(bytes) as usize)
    }

    /// The number of items that follow. Each takes a byte or more, so a false one cannot reserve much memory.
    fn length(&mut self) -> Result<usize> {
        let length = self.count()?;
        ensure!(length <= self.0.len(), Argument, "the trees are cut short");
        Ok(length)
    }

    fn float(&mut self) -> Result<f64> {
        self.take().map(f64::from_le_bytes)
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> Result<T> {
        let [tag] = self.take()?;
        choices.get(usize::from(tag)).copied().ok_or_else(|| error!(Argument, "the trees have an unknown tag, {tag}"))
    }

    fn text(&mut self) -> Result<String> {
        let length = self.length()?;
        let text = self.0.split_off(..length).unwrap_or_default();
        Ok(str::from_utf8(text).map_err(|_| error!(Argument, "the trees have a name that is not UTF-8"))?.into())
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let (limits, mut items) = (Limits::current(), Vec::new());
        (0..self.length()?).try_for_each(|_| limits.push(&mut items, read(self)?)).map(|()| items)
    }

    fn feature(&mut self) -> Result<Feature> {
        let position = self.count()?;
        let encoding = match self.take()? {
            [0] => Encoding::Number,
            [1] => Encoding::NonZero,
            [2] => Encoding::Truncated,
            [3] => Encoding::DatePart(self.one_of(&DatePart::ALL)?),
            [4] => Encoding::names(self.list(Self::text)?)?,
            [5] => Encoding::Levels(self.list(|own| Ok((own.float()?, own.count()? as u32)))?),
            [tag] => bail!(Argument, "the trees have an unknown encoding, {tag}"),
        };
        Ok(Feature { position, encoding })
    }

    fn tree(&mut self) -> Result<Tree> {
        let (outputs, count) = (self.count()?..self.count()?, self.length()?);
        ensure!(outputs.end <= crate::ensemble::MAX_OUTPUTS, Argument, "a tree has too many outputs");
        let (width, mut numbered) = (outputs.len(), 1);
        let tree = Tree::new(count, outputs, &mut |_| {
            let cover = f32::from_le_bytes(self.take()?);
            let node = match self.take()? {
                [0] => Node::Leaf(vec![self.float()?]),
                [1] => Node::Leaf(self.values(width)?),
                [tag @ (2 | 3)] => {
                    let (missing_left, feature) = (self.one_of(&[false, true])?, self.count()?);
                    let test = match tag {
                        2 => Test::AtMost(self.float()?),
                        _ => Test::Among(self.list(|own| Ok(own.count()? as u32))?),
                    };
                    numbered += 2;
                    Node::Split(Split { feature, test, missing_left, children: [numbered - 2, numbered - 1] })
                }
                [tag] => bail!(Argument, "the trees have an unknown kind of node, {tag}"),
            };
            Ok((node, cover))
        })?;
        ensure!(numbered == count, Argument, "a tree has {numbered} nodes, and claims {count}");
        Ok(tree)
    }

    fn values(&mut self, width: usize) -> Result<Vec<f64>> {
        let mut values = vec![0.0; width];
        for (output, value) in self.list(|own| Ok((own.count()?, own.float()?)))? {
            *values.get_mut(output).ok_or_else(|| error!(Argument, "a leaf has no output {output}"))? = value;
        }
        Ok(values)
    }
}
