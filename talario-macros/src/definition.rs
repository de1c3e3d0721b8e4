//! Reading one op's definition.

use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, FnArg, Ident, ImplItemFn, LitStr, Pat, Result, Token, Type, parenthesized};

#[derive(Clone)]
pub struct Parameter {
    pub name: Ident,
    pub ty: Type,
    pub default: Option<Expr>,
}

#[derive(Default)]
pub struct Options {
    pub samples: Vec<LitStr>,
    pub not_differentiable: bool,
    pub in_place: bool,
    pub functional: bool,
    pub variadic: bool,
    pub rust_only: bool,
    /// Its name in PHP, if it is only there.
    pub php_only: Option<LitStr>,
}

pub struct Definition {
    pub options: Options,
    pub docs: Vec<Attribute>,
    /// Without the receiver.
    pub parameters: Vec<Parameter>,
    /// The function as written, less the attributes that have been read.
    pub function: ImplItemFn,
}

fn take(attributes: &mut Vec<Attribute>, name: &str) -> Vec<Attribute> {
    attributes.extract_if(.., |attribute| attribute.path().is_ident(name)).collect()
}

impl Definition {
    pub fn is_op(function: &ImplItemFn) -> bool {
        function.attrs.iter().any(|attribute| attribute.path().is_ident("op"))
    }

    pub fn parse(mut function: ImplItemFn) -> Result<Self> {
        let mut options = Options::default();
        for attribute in take(&mut function.attrs, "op") {
            attribute.parse_nested_meta(|meta| {
                match meta.path.require_ident()?.to_string().as_str() {
                    "not_differentiable" => options.not_differentiable = true,
                    "in_place" => options.in_place = true,
                    "functional" => options.functional = true,
                    "variadic" => options.variadic = true,
                    "rust_only" => options.rust_only = true,
                    "php_only" => options.php_only = Some(meta.value()?.parse()?),
                    "samples" => {
                        let list;
                        parenthesized!(list in meta.input);
                        options.samples.extend(Punctuated::<LitStr, Token![,]>::parse_terminated(&list)?);
                    }
                    _ => return Err(meta.error("unknown option")),
                }
                Ok(())
            })?;
        }
        if options.samples.is_empty() && !options.rust_only {
            return Err(Error::new_spanned(&function.sig.ident, "an op needs `samples(..)` for the property tests"));
        }

        let mut parameters = Vec::new();
        for argument in &mut function.sig.inputs {
            let FnArg::Typed(argument) = argument else { continue };
            let Pat::Ident(pattern) = &*argument.pat else {
                return Err(Error::new_spanned(&argument.pat, "an op's parameter needs a plain name"));
            };
            let default = take(&mut argument.attrs, "default").first().map(Attribute::parse_args).transpose()?;
            parameters.push(Parameter { name: pattern.ident.clone(), ty: (*argument.ty).clone(), default });
        }
        Ok(Self { options, docs: take(&mut function.attrs, "doc"), parameters, function })
    }
}
